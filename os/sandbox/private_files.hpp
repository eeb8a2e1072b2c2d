#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"
#include "os/sandbox/layer.hpp"
#include "os/sandbox/state.hpp"

namespace stressmin {

/// A *view* of all files, in which nothing real can be changed.
///
/// Each file system is an overlay whose upper layer is in memory. What cannot be one is read-only.
/// In a user namespace, the kernel refuses to lay an overlay over a directory that has mounts below
/// it, such as the root. So there that directory is a *skeleton* with the same entries, and each of
/// its subdirectories is an overlay.
///
/// An overlay cannot be emptied, so after a run that has changed what was there, it is mounted
/// anew. The first mounts stay beneath the later ones, or the program's own path in /proc would be
/// lost.
///
/// The view is mounted on top of the real root, where "/.." leads to it. The process that has made
/// it goes on seeing the real files by their absolute paths, and the layers by relative ones.
class PrivateFiles {
 public:
  /// Mounts the view in this process's own mount namespace, for a test that works in `directory`.
  /// Throws an Error if the machine does not allow that.
  explicit PrivateFiles(const std::string& directory);

  /// Makes the view the root of this process, which can then only become another program.
  static void enter();

  /// Shows the real file `source` at `path`, read-only, unless the view has that file there anyway.
  void show(const std::filesystem::path& source, const std::filesystem::path& path);

  /// Returns whether the view has the very file at this path that the real tree has.
  static bool has_real_file_at(const std::filesystem::path& path);

  /// These two carry out the requests of the same names.
  void keep(SandboxState& state);
  void renew(SandboxState& state);

 private:
  struct Mount {
    enum class Kind : std::uint8_t { overlay, read_only, devices, processes };

    Kind kind = Kind::read_only;
    std::filesystem::path path;
    std::filesystem::path source;  // the real file, or a skeleton
    std::optional<Layer> layer;    // of an overlay
    std::vector<Mount> below;
    bool has_index = false;  // by which the kernel keeps hard links together
    bool is_first = true;
  };

  [[nodiscard]] std::vector<std::filesystem::path> mounts_below(
      const std::filesystem::path& path) const;
  Mount plan(const std::filesystem::path& path);
  void plan_skeleton(Mount& mount, const std::filesystem::path& home);
  Mount& mount_with(const std::filesystem::path& path);
  bool add_stand_in(const std::string& path);
  std::vector<std::string> take_failed_paths(SandboxState& state) const;

  bool attach_overlay(Mount& mount, const std::filesystem::path& target) const;
  void attach(Mount& mount, const std::filesystem::path& target) const;
  bool renew(Mount& mount);
  void replace_root(bool is_first) const;

  Descriptor real_root_;
  Descriptor store_;  // the file system in memory that has the layers
  std::filesystem::path directory_;
  std::map<std::filesystem::path, std::string> types_;  // of the real mounts
  bool is_privileged_ = false;
  std::size_t layers_ = 0;
  Mount root_;
};

}  // namespace stressmin
