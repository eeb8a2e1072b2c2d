#include "ddmin/numbers/scratch_build.hpp"

#include <algorithm>

#include "ddmin/numbers/outline.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "os/sandbox/command.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

bool is_inside(const fs::path& path, const fs::path& directory) {
  const fs::path relative = path.lexically_relative(directory);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

ScratchBuild::ScratchBuild(const BuildCommand& link, const TranslationUnit& unit,
                           const fs::path& source, const fs::path& program)
    : source_(fs::canonical(source)),
      program_(mirror_.path_of(fs::canonical(program))),
      is_included_(!fs::equivalent(source, unit.source)) {
  const BuildCommand& compile = unit.compile ? *unit.compile : link;
  for (const fs::path& directory :
       {source_.parent_path(), unit.source.parent_path(), fs::canonical(program).parent_path(),
        link.directory, compile.directory})
    mirror_.make_real(fs::weakly_canonical(directory));
  mirror_.remove(fs::canonical(program));

  if (is_included_) {
    std::string text = read_file(unit.source);
    const std::string quoted = '"' + source.string() + '"';
    if (const std::size_t at = text.find(quoted); at != std::string::npos && source.is_absolute()) {
      mirror_.replace(fs::canonical(unit.source),
                      text.replace(at + 1, quoted.size() - 2, mirror_.path_of(source_)));
    }
  }

  BuildCommand linking = link;
  if (unit.compile) {
    linking.words[unit.input] = mirror_.folder() / "test.o";
    commands_.push_back(in_mirror(compile, unit.source, mirror_.folder() / "test.o"));
  }
  commands_.push_back(in_mirror(std::move(linking), unit.source, program_));
}

BuildCommand ScratchBuild::in_mirror(BuildCommand command, const fs::path& unit,
                                     const fs::path& output) const {
  for (std::string& word : command.words) {
    const std::size_t slash = word.find('/');
    const bool is_absolute =
        slash == 0 || (slash != std::string::npos &&
                       is_one_of(word.substr(0, slash), {"-I", "-iquote", "-isystem"}));
    if (!is_absolute) continue;
    const fs::path path = fs::weakly_canonical(word.substr(slash));
    if (path == fs::weakly_canonical(unit) || is_inside(source_, path))
      word = word.substr(0, slash) + mirror_.path_of(path).string();
  }
  std::erase(command.words, "-w");
  // The trace, and the message of a failed assert, then name the user's own files.
  command.words.insert(command.words.end(),
                       {"-ffile-prefix-map=" + mirror_.root().string() + '=', "-o", output});
  command.directory = mirror_.path_of(command.directory);
  return command;
}

std::optional<std::string> ScratchBuild::build(const std::string& text) {
  // The unit might reach the user's own file by another path, or not at all.
  const std::string proof = "stressmin: this copy is read";
  mirror_.replace(source_, is_included_ ? text + "\n#pragma message \"" + proof + "\"\n" : text);
  std::string output;
  for (const BuildCommand& command : commands_) {
    const CommandResult result = run_command({command.words, command.directory, {}, kFullAccess});
    if (result.status != 0) return result.output;
    output += result.output;
  }
  if (is_included_ && output.find(proof) == std::string::npos)
    throw Error("the test's source does not include " + source_.string() +
                ", or does so by an absolute path");
  return std::nullopt;
}

std::string ScratchBuild::patch_to(const std::string& text) const {
  mirror_.replace(source_, text);
  const fs::path here = fs::current_path();
  const std::string name =
      is_inside(source_, here) ? source_.lexically_relative(here) : source_.relative_path();
  return mirror_.patch_of(source_, name);
}

}  // namespace stressmin
