#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace stressmin {

/// The upper layer of one overlay mount, which takes a run's changes to a real directory.
///
/// Each run's layer is a copy of a *template*. That holds what the constructors of libraries have
/// done, and *stand-ins*: copies of real files that overlayfs cannot take over by itself without
/// privileges. Those are the files of other owners, directories that are to be moved, and the other
/// names of a file with hard links.
class Layer {
 public:
  /// The layer lives in the new directory `home`, and lies over `real`.
  Layer(std::filesystem::path home, std::filesystem::path real);

  /// Begins a fresh copy of the template, and returns the options that mount it.
  std::string begin();

  /// To be called when the copy has been mounted, which leaves marks on it.
  void note_unchanged();

  void note_changed() { is_stale_ = true; }

  /// If the run has only added files, as most do, removes those through the mount at `overlay` and
  /// returns true. That is many times faster than mounting a fresh copy.
  bool remove_additions(const std::filesystem::path& overlay);

  /// Frees the copy before the present one, which nothing may be using.
  void discard_last() const;

  /// Returns whether the present copy may differ from the template.
  [[nodiscard]] bool may_have_changed() const;

  /// Makes the present copy the template.
  void keep();

  /// Adds stand-ins for a real path and the directories on the way, and if `is_deep`, for all that
  /// lies below it. Returns whether any is new.
  bool add_stand_in(const std::filesystem::path& path, bool is_deep);

  /// Adds stand-ins for the files with hard links that the run has changed, under all names that
  /// they have beside them or in `tree`. Returns whether any is new.
  bool add_stand_ins_for_links(const std::filesystem::path& tree);

 private:
  [[nodiscard]] std::filesystem::path copy_number(std::uint64_t number) const;
  [[nodiscard]] std::filesystem::path stand_in_of(const std::filesystem::path& path) const;
  [[nodiscard]] bool remove_additions(const std::filesystem::path& overlay,
                                      const std::filesystem::path& upper,
                                      const std::filesystem::path& real) const;
  bool make_whole(const std::filesystem::path& directory);

  std::filesystem::path home_;
  std::filesystem::path real_;
  std::uint64_t copies_ = 0;
  bool has_files_ = false;
  bool is_stale_ = false;  // The present copy is known to differ from the template.
  std::vector<std::pair<std::string, struct stat>> directories_;  // of the copy, as they began
  std::vector<std::pair<ino_t, std::filesystem::path>> linked_stand_ins_;  // by the real inode
};

/// Makes a directory that looks like a real one to this user, and gives its owner as much access as
/// the user has to the real one.
void imitate_directory(const std::filesystem::path& real, const std::filesystem::path& copy);

/// Does the same for anything else. Returns false if it cannot be read.
bool imitate_file(const std::filesystem::path& real, const std::filesystem::path& copy);

/// Returns whether the absolute path is `tree` or lies below it.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& tree);

}  // namespace stressmin
