#pragma once

#include "ddmin/numbers/build_command.hpp"
#include "os/files.hpp"

namespace stressmin {

/// Builds a program again with one source file changed, and writes nothing outside a scratch
/// folder.
///
/// That folder mirrors the file system. The directories on the way to the changed file, the program
/// and the commands' own directories are real, and all else in them is a symbolic link. So each
/// relative path, in an #include or an rpath too, means what it meant in the user's build.
class ScratchBuild {
 public:
  /// `source` is the unit's own file, or one that it includes.
  ScratchBuild(const BuildCommand& link, const TranslationUnit& unit,
               const std::filesystem::path& source, const std::filesystem::path& program);

  /// Returns what the compiler has printed if it fails, and else nothing.
  std::optional<std::string> build(const std::string& text);

  [[nodiscard]] const std::filesystem::path& program() const { return program_; }

  /// Returns the unified diff from the user's file to this text.
  [[nodiscard]] std::string patch_to(const std::string& text) const;

 private:
  [[nodiscard]] std::filesystem::path mirror_of(const std::filesystem::path& path) const;
  void make_real(const std::filesystem::path& directory) const;
  [[nodiscard]] BuildCommand in_mirror(BuildCommand command, const std::filesystem::path& unit,
                                       const std::filesystem::path& output) const;

  ScratchDirectory folder_;
  std::filesystem::path source_;
  std::filesystem::path program_;
  bool is_included_;
  std::vector<BuildCommand> commands_;
};

}  // namespace stressmin
