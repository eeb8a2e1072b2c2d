#pragma once

#include <string>

#include "kernel/files/listing.hpp"

// Private files. A run's changes go to a tree of its own in a temporary directory, which lies over
// the real files as in overlayfs. It needs no privilege, because paths are redirected here, in each
// system call. All of its state is on the disk, where every process of the run sees it.
//
// ROOT/files/a/b is the run's own /a/b. ROOT/gone/HASH says that a real file or tree is hidden.

namespace stressmin::kernel {

/// Where a path leads.
struct Place {
  [[nodiscard]] bool exists() const { return mode != 0; }

  long error = 0;
  std::string path;  // absolute, and without links, as the test would know it
  std::string real;  // where it is, or where it would be made
  mode_t mode = 0;
  bool is_own = false;           // It is in the run's own tree.
  bool has_lower = false;        // There is a real one too that the run has not removed.
  bool is_exempt = false;        // It is below /proc, /sys or /dev.
  bool wants_directory = false;  // The path ends with a slash.
};

/// Finds a path from a directory's descriptor, as the `at` calls do.
Place find_place(int directory, const std::string& path, bool follows_link);

/// Returns the path that the test knows for a real one.
std::string visible_path(const std::string& real);

/// Gives the run its own copy of what is there, and of a directory's content if `is_deep`.
long copy_up(Place& place, bool is_deep = false);

/// Makes the run's own directory for something new at the place.
long make_room(Place& place);

/// From now on the run does not see the real file at this path.
void hide(const std::string& path);

Listing list_directory(const Place& place);

/// Removes the run's own tree, which any process that has the table can do.
void discard_private_files();

}  // namespace stressmin::kernel
