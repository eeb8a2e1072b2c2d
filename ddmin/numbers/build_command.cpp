#include "ddmin/numbers/build_command.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>

#include "ddmin/numbers/outline.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

bool writes_a_file(std::string_view word) {
  const auto begins_word = [&](std::string_view prefix) { return word.starts_with(prefix); };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"-o", "-M", "-Wp,-M", "-save-temps", "-gsplit-dwarf",
                                              "--coverage", "-ftest-coverage", "-fdump-",
                                              "-fstack-usage", "-ftime-trace", "-fdeps-",
                                              "-Wl,-Map", "-Wl,--Map", "-Wl,--dependency-file"},
      begins_word);
}

/// A rebuild must not write into the user's build.
Words without_outputs(const Words& words) {
  // Where nothing is compiled, this only links the library that the other objects need.
  const bool only_links = std::ranges::none_of(words, is_source_file);
  Words kept;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (is_one_of(words[at], {"-o", "-MF", "-MT", "-MQ", "-MJ"}) ||
        (words[at] == "-Xlinker" && at + 1 < words.size() &&
         writes_a_file("-Wl," + words[at + 1]))) {
      ++at;
    } else if (!writes_a_file(words[at]) || (only_links && words[at] == "--coverage")) {
      kept.push_back(words[at]);
    }
  }
  return kept;
}

std::optional<TranslationUnit> unit_of_object(const fs::path& object, std::size_t input) {
  std::optional<BuildCommand> compile = read_command(object);
  if (!compile) return std::nullopt;
  const auto source = std::ranges::find_if(compile->words, is_source_file);
  if (source == compile->words.end()) return std::nullopt;
  return TranslationUnit{compile->path_of(*source), input, std::move(compile)};
}

TestSource source_named(const ProgramBuild& build, const std::string& file) {
  if (!is_source_file(file)) return {};
  for (const TranslationUnit& unit : build.units) {
    if (unit.source.filename() == file_name(file)) return {unit.source, &unit};
  }
  // The unit of a unity build includes its sources.
  std::error_code missing;
  for (const TranslationUnit& unit : build.units) {
    if (fs::exists(unit.source, missing) &&
        read_file(unit.source).find('"' + file + '"') != std::string::npos)
      return {file, &unit};
  }
  return {};
}

}  // namespace

bool is_source_file(const std::string& word) {
  return !word.starts_with('-') && is_one_of(fs::path(word).extension().native(),
                                             {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"});
}

/// A note is its file's size, the directory and the words, each ended by a zero. One of another
/// size, or one that is older than the file, is left from an earlier build.
std::optional<BuildCommand> read_command(const fs::path& given) {
  std::error_code missing;
  const fs::path path = fs::canonical(given, missing);
  const fs::path beside = path.parent_path() / ('.' + path.filename().string() + ".stressmin");
  std::ifstream note(beside, std::ios::binary);
  std::string size;
  if (!std::getline(note, size, '\0') || size != std::to_string(fs::file_size(path, missing)) ||
      fs::last_write_time(beside, missing) < fs::last_write_time(path, missing))
    return std::nullopt;
  std::string directory;
  std::getline(note, directory, '\0');
  Words words;
  for (std::string word; std::getline(note, word, '\0');) {
    if (!word.starts_with('@')) {
      words.push_back(word);
      continue;
    }
    std::istringstream responses(read_file(fs::path(directory) / word.substr(1)));
    while (responses >> std::quoted(word)) words.push_back(word);
  }
  if (words.empty()) return std::nullopt;
  // A command may compile several sources, each into an object of its own name.
  if (std::ranges::count(words, "-c") > 0 && std::ranges::count_if(words, is_source_file) > 1) {
    std::erase_if(words, [&](const std::string& word) {
      return is_source_file(word) && fs::path(word).stem() != path.stem();
    });
  }
  return BuildCommand{directory, without_outputs(words)};
}

std::string first_error_in(const std::string& output) {
  const std::size_t error = std::min(output.find("error"), output.find("undefined reference"));
  const std::size_t begin = error == std::string::npos ? 0 : output.rfind('\n', error) + 1;
  return output.substr(begin, output.find('\n', begin) - begin);
}

std::map<std::string, std::string> BuildCommand::macros() const {
  std::map<std::string, std::string> found;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (!words[at].starts_with("-D") && words[at - 1] != "-D") continue;
    const std::string definition = words[at].substr(words[at - 1] == "-D" ? 0 : 2);
    if (const std::size_t sign = definition.find('='); sign != std::string::npos)
      found[definition.substr(0, sign)] = definition.substr(sign + 1);
  }
  return found;
}

ProgramBuild read_build(const std::string& program) {
  std::optional<BuildCommand> link = read_command(program);
  if (!link) {
    throw Error(
        program +
        " has no note beside it of how it was built; to have it built again, link it with "
        "stressmin-c++, stressmin-cc or stressmin_instrument, and neither move nor strip it");
  }
  ProgramBuild build{std::move(*link)};
  for (std::size_t input = 1; input < build.link.words.size(); ++input) {
    const std::string& word = build.link.words[input];
    if (is_source_file(word)) {
      build.units.push_back({build.link.path_of(word), input});
    } else if (word.ends_with(".o")) {
      if (std::optional<TranslationUnit> unit = unit_of_object(build.link.path_of(word), input))
        build.units.push_back(std::move(*unit));
    }
  }
  return build;
}

TestSource source_of_test(const ProgramBuild& build, const Run& run) {
  std::set<CallStackIndex> seen = {kNone};
  TestSource found;
  for (const Event& event : run.events) {
    if (event.kind != EventKind::spawn || event.thread != kMainThread ||
        !seen.insert(event.call_stack).second)
      continue;
    // Between a runner's main and the code under test, only its name tells the test's file.
    for (const SourceLine& frame : run.call_stacks[event.call_stack].source) {
      const TestSource source = source_named(build, frame.file);
      if (source.unit == nullptr) continue;
      found = source;
      if (mentions(file_name(frame.file), {"test"}) &&
          !mentions(file_name(frame.file), {"util", "helper"}))
        break;
    }
  }
  if (found.unit == nullptr && build.units.size() == 1)
    return {build.units.front().source, build.units.data()};
  return found;
}

}  // namespace stressmin
