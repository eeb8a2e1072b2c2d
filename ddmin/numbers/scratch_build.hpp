#pragma once

#include "ddmin/numbers/build_command.hpp"
#include "ddmin/numbers/mirror.hpp"

namespace stressmin {

/// Builds a program again with one source file changed, and writes nothing outside a scratch
/// folder.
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
  [[nodiscard]] BuildCommand in_mirror(BuildCommand command, const std::filesystem::path& unit,
                                       const std::filesystem::path& output) const;

  Mirror mirror_;
  std::filesystem::path source_;
  std::filesystem::path program_;
  bool is_included_;
  std::vector<BuildCommand> commands_;
};

}  // namespace stressmin
