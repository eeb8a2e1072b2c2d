#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// The command that has made an object file or a program, as cmake/note-command has noted it.
struct BuildCommand {
  /// Returns the file that a word names.
  [[nodiscard]] std::filesystem::path path_of(const std::string& word) const {
    return (directory / word).lexically_normal();
  }

  /// Returns the values of its -D flags, by name.
  [[nodiscard]] std::map<std::string, std::string> macros() const;

  std::filesystem::path directory;
  std::vector<std::string> words;  // without those that name or ask for an output
};

bool is_source_file(const std::string& word);

/// Returns nothing if the file has no note beside it that is still true.
std::optional<BuildCommand> read_command(const std::filesystem::path& given);

/// Returns the line of a compiler's or a linker's output that says most.
std::string first_error_in(const std::string& output);

/// One source file that is linked into a program directly, and not through a library.
struct TranslationUnit {
  std::filesystem::path source;
  std::size_t input = 0;                // its word in the command that links
  std::optional<BuildCommand> compile;  // none if that command compiles it too
};

struct ProgramBuild {
  BuildCommand link;
  std::vector<TranslationUnit> units;
};

/// Throws an Error if there is no note of how the program was built.
ProgramBuild read_build(const std::string& program);

/// A source file, and the unit that compiles it.
struct TestSource {
  std::filesystem::path file;
  const TranslationUnit* unit = nullptr;
};

/// Returns the file that starts the threads of the annotated run. Its unit is null if there is
/// none.
TestSource source_of_test(const ProgramBuild& build, const Run& run);

}  // namespace stressmin
