#include "cli/reproduce/native_build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <sstream>

#include "ddmin/numbers/outline.hpp"
#include "os/error.hpp"
#include "os/interrupt.hpp"
#include "os/job_pool.hpp"
#include "os/repository.hpp"
#include "os/sandbox/command.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;
using CommandWords = std::vector<std::string>;

bool is_stressmins(const std::string& word) {
  static const std::set<std::string> flags = [] {
    std::istringstream text(STRESSMIN_ALL_FLAGS);
    return std::set<std::string>(std::istream_iterator<std::string>(text), {});
  }();
  return (flags.contains(word) && word != "-mllvm") || word.ends_with("stressmin/assembler") ||
         word.ends_with("stressmin/gcc.specs") || file_name(word).starts_with("libstressmin.so") ||
         file_name(word) == "libstressmin_main.a";
}

/// Clang's precompiled header would hold the user's own files, and a launcher would write to its
/// cache.
CommandWords without_additions(const CommandWords& words) {
  CommandWords kept;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& next = words[std::min(at + 1, words.size() - 1)];
    if (words[at] == "-Xclang" && next == "-include-pch") {
      at += 3;
    } else if (is_one_of(words[at], {"-Xlinker", "-mllvm"}) && is_stressmins(next)) {
      ++at;
    } else if (!is_stressmins(words[at]) &&
               !(kept.empty() &&
                 is_one_of(file_name(words[at]), {"ccache", "sccache", "distcc"}))) {
      kept.push_back(words[at]);
    }
  }
  return kept;
}

/// Returns where the path of a source or of headers begins in a word, if it has one.
std::optional<std::size_t> start_of_path(const CommandWords& words, std::size_t at) {
  const auto flags = {"-I", "-iquote", "-isystem", "-idirafter", "-include"};
  const std::string& before = words[at - (words[at - 1] == "-Xclang" && at > 1 ? 2 : 1)];
  if (!words[at].starts_with('-'))
    return is_source_file(words[at]) || std::ranges::count(flags, before) > 0
               ? std::optional<std::size_t>(0)
               : std::nullopt;
  for (const std::string_view flag : flags) {
    if (words[at].starts_with(flag) && words[at].size() > flag.size()) return flag.size();
  }
  return std::nullopt;
}

/// Returns the file that -lNAME stands for, if it lies in a folder that -L names.
std::optional<fs::path> library_named(const BuildCommand& link, const std::string& name) {
  for (std::size_t at = 1; at < link.words.size(); ++at) {
    const bool is_apart = link.words[at - 1] == "-L";
    if (!is_apart && (!link.words[at].starts_with("-L") || link.words[at] == "-L")) continue;
    for (const char* extension : {".so", ".a"}) {
      fs::path file =
          link.path_of(link.words[at].substr(is_apart ? 0 : 2)) / ("lib" + name + extension);
      if (fs::exists(file)) return file;
    }
  }
  return std::nullopt;
}

/// The objects of an archive may lie anywhere in the build.
fs::path top_of_build(const fs::path& archive) {
  for (fs::path folder = archive.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (fs::exists(folder / "CMakeCache.txt") || fs::exists(folder / "meson-info") ||
        fs::exists(folder / ".git"))
      return folder;
  }
  return archive.parent_path().filename() == ".libs" ? archive.parent_path().parent_path()
                                                     : archive.parent_path();
}

/// An archive has only the names of its members, so the objects are told by their bytes.
std::set<fs::path> objects_of(const fs::path& archive) {
  const std::string bytes = read_file(archive);
  std::istringstream listing(
      run_command({{"ar", "t", archive}, archive.parent_path(), {}, kFullAccess}).output);
  std::set<fs::path> names;
  for (std::string name; std::getline(listing, name);) names.insert(name);
  if (bytes.starts_with("!<thin>")) return names;
  std::set<fs::path> objects;
  std::set<std::size_t> positions;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(
           top_of_build(archive), fs::directory_options::skip_permission_denied)) {
    if (!names.contains(entry.path().filename()) || !read_command(entry.path())) continue;
    const std::size_t position = bytes.find(read_file(entry.path()));
    if (position != std::string::npos && positions.insert(position).second)
      objects.insert(entry.path());
  }
  return objects;
}

std::optional<std::string> errors_of(const BuildCommand& command) {
  CommandResult result = run_command({command.words, command.directory, {}, kFullAccess});
  return result.status == 0 ? std::nullopt : std::optional(std::move(result.output));
}

}  // namespace

NativeBuild::NativeBuild(const std::string& program, std::vector<std::string> flags,
                         std::uint32_t jobs)
    : flags_(std::move(flags)), jobs_(jobs) {
  fs::create_directory(mirror_.folder() / "lib");
  add_link(fs::canonical(program), read_build(program).link);
}

std::optional<fs::path> NativeBuild::rebuilt(const fs::path& input) {
  std::error_code missing;
  const fs::path file = fs::canonical(input, missing);
  if (missing || !fs::is_regular_file(file) || file.native().starts_with("/usr/"))
    return std::nullopt;
  if (const auto found = known_.find(file); found != known_.end()) return found->second;
  if (file.extension() == ".a") return known_[file] = add_archive(file);
  if (file.filename().native().find(".so") == std::string::npos || file.extension() == ".o")
    return known_[file] = add_object(file);
  const std::optional<BuildCommand> link = read_command(file);
  return known_[file] = link ? std::optional(add_link(file, *link)) : std::nullopt;
}

std::optional<fs::path> NativeBuild::add_object(const fs::path& object) {
  const std::optional<BuildCommand> compile = read_command(object);
  if (!compile) return std::nullopt;
  fs::path output = mirror_.folder() / fmt::format("{}.o", objects_.size());
  Step& step = objects_.emplace_back(Step{plain(*compile, output), output});
  step.command.words.insert(step.command.words.end(), {"-MD", "-MF", output.string() + ".d"});
  return output;
}

std::optional<fs::path> NativeBuild::add_archive(const fs::path& archive) {
  CommandWords members;
  for (const fs::path& object : objects_of(archive))
    members.push_back(rebuilt(object).value_or(object));
  if (members.empty()) return std::nullopt;
  const fs::path output = mirror_.folder() / fmt::format("{}.a", archives_.size());
  members.insert(members.begin(), {"ar", "rcs", output});
  return archives_.emplace_back(Step{{mirror_.folder(), members}, output}).output;
}

fs::path NativeBuild::add_link(const fs::path& file, BuildCommand command) {
  for (std::size_t at = 1; at < command.words.size(); ++at) {
    std::string& word = command.words[at];
    const std::optional<fs::path> input =
        word.starts_with("-l")  ? library_named(command, word.substr(2))
        : word.starts_with('-') ? std::nullopt
                                : std::optional(command.path_of(word));
    if (!input || is_stressmins(word) || is_source_file(word) ||
        command.words[at - 1] == "-Wl,-soname")
      continue;
    if (const std::optional<fs::path> own = rebuilt(*input)) word = *own;
  }
  const fs::path libraries = mirror_.folder() / "lib";
  const fs::path output = libraries / file.filename();
  // The loader asks for a library by one of the names that lead to it.
  for (const fs::directory_entry& entry : fs::directory_iterator(file.parent_path())) {
    if (std::error_code ignored; entry.is_symlink() && fs::equivalent(entry, file, ignored))
      fs::create_symlink(output, libraries / entry.path().filename(), ignored);
  }
  Step& step = links_.emplace_back(Step{plain(std::move(command), output), output});
  step.command.words.insert(step.command.words.begin() + 1,
                            {"-Xlinker", "-rpath", "-Xlinker", libraries});
  return output;
}

BuildCommand NativeBuild::plain(BuildCommand command, const fs::path& output) const {
  CommandWords& words = command.words = without_additions(command.words);
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::optional<std::size_t> start = start_of_path(words, at);
    if (!start) continue;
    const fs::path path = fs::weakly_canonical(command.directory / words[at].substr(*start));
    if (!fs::exists(path) || path.native().starts_with("/usr/")) continue;
    mirror_.make_real(fs::is_directory(path) ? path : path.parent_path());
    if (fs::is_regular_file(path)) redirect_includes(path);
    words[at] = words[at].substr(0, *start) + mirror_.path_of(path).string();
  }
  words.insert(words.end(), flags_.begin(), flags_.end());
  words.insert(words.end(), {"-DSTRESSMIN_DISABLE", "-pthread", "-w", "-o", output});
  mirror_.make_real(fs::weakly_canonical(command.directory));
  command.directory = mirror_.path_of(fs::weakly_canonical(command.directory));
  return command;
}

/// The sources of unity builds and of precompiled headers name others by absolute paths.
void NativeBuild::redirect_includes(const fs::path& file) const {
  if (const fs::path precompiled = file.string() + ".gch"; fs::is_regular_file(precompiled))
    mirror_.remove(precompiled);
  const std::string text = read_file(file);
  const std::string redirected =
      boost::replace_all_copy(text, "#include \"/", "#include \"" + mirror_.root().string() + '/');
  if (redirected != text) mirror_.replace(file, redirected);
}

std::optional<std::string> NativeBuild::compile_all(const std::vector<const Step*>& steps) const {
  std::string errors;
  JobPool pool;
  for (auto next = steps.begin(); pool.running() > 0 || (next != steps.end() && errors.empty());) {
    if (was_interrupted()) throw Error("interrupted while the test was being built");
    if (next == steps.end() || !errors.empty() || pool.running() >= jobs_) {
      pool.attend();
      continue;
    }
    const Step& step = **next++;
    pool.start([&] { return errors_of(step.command).value_or(""); },
               [&errors, &step](const std::optional<std::string>& printed) {
                 if (!fs::exists(step.output))
                   errors += printed.value_or("") + "the compiler has failed\n";
               });
  }
  return errors.empty() ? std::nullopt : std::optional(errors);
}

std::optional<std::string> NativeBuild::build(const Texts& changed, const std::string& helper) {
  std::set<fs::path> touched = std::exchange(changed_, {});
  for (const fs::path& file : touched) mirror_.replace(file, read_file(file));
  for (const auto& [file, text] : changed) {
    mirror_.replace(file, text);
    touched.insert(*changed_.insert(file).first);
  }
  std::vector<const Step*> stale;
  for (const Step& step : objects_) {
    const std::string list = step.output.string() + ".d";
    const std::string inputs = fs::exists(step.output) && fs::exists(list) ? read_file(list) : "";
    if (std::ranges::any_of(touched, [&](const fs::path& file) {
          return inputs.find(boost::replace_all_copy(file.filename().string(), " ", "\\ ")) !=
                 std::string::npos;
        }))
      fs::remove(step.output);
    if (!fs::exists(step.output)) stale.push_back(&step);
  }
  const fs::path source = mirror_.folder() / "helper.c";
  const Step helping{
      {mirror_.folder(),
       {links_.back().command.words.front(), "-fPIC", "-c", "-x", "c", source, "-o", "helper.o"}},
      mirror_.folder() / "helper.o"};
  if (!helper.empty()) {
    write_file(source, helper);
    stale.push_back(&helping);
  }
  if (std::optional<std::string> errors = compile_all(stale)) return errors;
  for (const Step& step : archives_) {
    if (std::optional<std::string> errors = errors_of(step.command)) return errors;
  }
  for (Step step : links_) {
    if (!helper.empty()) step.command.words.insert(step.command.words.begin() + 1, helping.output);
    if (std::optional<std::string> errors = errors_of(step.command)) return errors;
  }
  return std::nullopt;
}

VariableChange NativeBuild::library_path() const {
  return {VariableChange::Kind::prepend, "LD_LIBRARY_PATH", mirror_.folder() / "lib", ":"};
}

std::string NativeBuild::patch() const {
  std::string text;
  for (const fs::path& file : changed_)
    text += mirror_.patch_of(file, path_in_repository(file).value_or(file.relative_path()));
  return text;
}

}  // namespace stressmin
