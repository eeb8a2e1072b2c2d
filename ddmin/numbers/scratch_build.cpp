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
      program_(mirror_of(fs::canonical(program))),
      is_included_(!fs::equivalent(source, unit.source)) {
  const BuildCommand& compile = unit.compile ? *unit.compile : link;
  for (const fs::path& directory :
       {source_.parent_path(), unit.source.parent_path(), fs::canonical(program).parent_path(),
        link.directory, compile.directory})
    make_real(fs::weakly_canonical(directory));
  // What is written must not go through a link.
  fs::remove(mirror_of(source_));
  fs::remove(program_);

  if (is_included_) {
    std::string text = read_file(unit.source);
    const std::string quoted = '"' + source.string() + '"';
    if (const std::size_t at = text.find(quoted); at != std::string::npos && source.is_absolute()) {
      fs::remove(mirror_of(fs::canonical(unit.source)));
      write_file(mirror_of(fs::canonical(unit.source)),
                 text.replace(at + 1, quoted.size() - 2, mirror_of(source_)));
    }
  }

  BuildCommand linking = link;
  if (unit.compile) {
    linking.words[unit.input] = folder_.path() / "test.o";
    commands_.push_back(in_mirror(compile, unit.source, folder_.path() / "test.o"));
  }
  commands_.push_back(in_mirror(std::move(linking), unit.source, program_));
}

fs::path ScratchBuild::mirror_of(const fs::path& path) const {
  return folder_.path() / "root" / path.relative_path();
}

void ScratchBuild::make_real(const fs::path& directory) const {
  if (directory.has_relative_path()) make_real(directory.parent_path());
  const fs::path mirror = mirror_of(directory);
  if (fs::is_symlink(mirror)) fs::remove(mirror);
  if (!fs::create_directories(mirror)) return;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, unreadable))
    fs::create_symlink(entry.path(), mirror / entry.path().filename());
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
      word = word.substr(0, slash) + mirror_of(path).string();
  }
  std::erase(command.words, "-w");
  // The trace, and the message of a failed assert, then name the user's own files.
  command.words.insert(
      command.words.end(),
      {"-ffile-prefix-map=" + (folder_.path() / "root").string() + '=', "-o", output});
  command.directory = mirror_of(command.directory);
  return command;
}

std::optional<std::string> ScratchBuild::build(const std::string& text) {
  // The unit might reach the user's own file by another path, or not at all.
  const std::string proof = "stressmin: this copy is read";
  write_file(mirror_of(source_),
             is_included_ ? text + "\n#pragma message \"" + proof + "\"\n" : text);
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
  write_file(mirror_of(source_), text);
  const fs::path here = fs::current_path();
  const std::string name =
      is_inside(source_, here) ? source_.lexically_relative(here) : source_.relative_path();
  // The tab ends a name that has spaces.
  const CommandResult result =
      run_command({{"diff", "-au", "--label", "a/" + name + '\t', "--label", "b/" + name + '\t',
                    source_, mirror_of(source_)},
                   here,
                   {},
                   kFullAccess});
  if (result.status > 1)
    throw Error("cannot make the patch: " + result.output.substr(0, result.output.find('\n')));
  return result.output;
}

}  // namespace stressmin
