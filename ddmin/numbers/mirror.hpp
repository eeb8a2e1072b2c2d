#pragma once

#include <filesystem>
#include <string>

#include "os/files.hpp"

namespace stressmin {

/// A scratch folder that mirrors the file system, so that a build can read changed files while the
/// user's stay as they are.
///
/// The directories that are asked for are real, and all else in them is a symbolic link. So each
/// relative path, in an #include or an rpath too, means what it meant in the user's build.
class Mirror {
 public:
  /// Returns a place for other files, beside the mirror.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  [[nodiscard]] std::filesystem::path root() const { return folder() / "root"; }

  // All paths that these take are absolute and have no links.

  [[nodiscard]] std::filesystem::path path_of(const std::filesystem::path& path) const {
    return root() / path.relative_path();
  }
  void make_real(const std::filesystem::path& directory) const;
  void remove(const std::filesystem::path& file) const;
  void replace(const std::filesystem::path& file, std::string_view text) const;

  /// Returns the unified diff from the user's file to the one here, under this name.
  [[nodiscard]] std::string patch_of(const std::filesystem::path& file,
                                     const std::string& name) const;

 private:
  ScratchDirectory folder_;
};

}  // namespace stressmin
