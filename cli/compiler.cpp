// stressmin-cc and stressmin-c++: the user's compiler command, with instrumentation and the runtime
// added. The flags themselves are in cmake/stressmin-flags.cmake, which CMake users get too.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <vector>

#include "cli/compiler_help.hpp"
#include "os/error.hpp"
#include "os/exec.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words split(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

bool has_any(const Words& words, const Words& wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

/// Returns the compiler underneath. It may come with a launcher, as in "ccache g++".
Words choose_compiler() {
  const char* chosen = std::getenv(STRESSMIN_COMPILER_VARIABLE);
  if (chosen == nullptr || split(chosen).empty()) return {STRESSMIN_DEFAULT_COMPILER};
  std::error_code ignored;
  return fs::exists(chosen, ignored) ? Words{chosen} : split(chosen);
}

/// Returns the file that a command leads to, through PATH and links such as /usr/bin/c++. It is
/// empty if there is none.
fs::path real_path(const std::string& command) {
  std::error_code error;
  const char* search_path = std::getenv("PATH");
  std::istringstream directories(
      command.find('/') != std::string::npos || search_path == nullptr ? "." : search_path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    fs::path found = fs::canonical(fs::path(directory) / command, error);
    if (!error) return found;
  }
  return {};
}

bool is_clang(const std::string& word) {
  const std::string name = real_path(word).filename();
  if (name.starts_with("stressmin-c")) {
    throw Error("the compiler underneath would be stressmin's own; set " STRESSMIN_COMPILER_VARIABLE
                " to GCC or Clang");
  }
  return (fs::path(word).filename().string() + name).find("clang") != std::string::npos;
}

/// Returns the arguments, followed by what is in their response files.
Words expand(const Words& arguments) {
  Words all = arguments;
  for (const std::string& argument : arguments) {
    if (argument.starts_with('@') && ::access(argument.c_str() + 1, R_OK) == 0)
      append(all, split(read_file(argument.substr(1))));
  }
  return all;
}

bool links(const Words& arguments) {
  const auto is_input = [](const std::string& word) {
    return word == "-" || !word.starts_with('-') || word.starts_with("-l");
  };
  const auto is_header = [](const std::string& word) {
    return word.ends_with("-header") || word.ends_with(".gch") || word.ends_with(".pch");
  };
  return !has_any(arguments, {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only"}) &&
         std::ranges::any_of(arguments, is_input) && std::ranges::none_of(arguments, is_header);
}

/// Returns whether -x names a language that is neither C++ nor a header of it.
bool names_other_language(const Words& arguments) {
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (!word->starts_with("-x")) continue;
    const std::string language =
        *word == "-x" && word + 1 != arguments.end() ? word[1] : word->substr(2);
    if (!language.starts_with("c++") && language != "none") return true;
  }
  return false;
}

void refuse_conflicts(const Words& arguments) {
  for (const std::string& word : arguments) {
    const auto names = [&](const char* sanitizer) {
      return word.find(sanitizer) != std::string::npos;
    };
    if (word == "-static" || word == "-static-pie") {
      throw Error(word +
                  " would keep stressmin from taking over the program's threads; leave it out");
    }
    if (word.starts_with("-fsanitize=") &&
        (names("address") || names("memory") || names("leak") || names("thread"))) {
      throw Error(word +
                  " brings a sanitizer's runtime, which cannot share a process with stressmin's; "
                  "leave it out");
    }
  }
}

Words command_for(Words arguments) {
  std::erase(arguments, "-fsanitize=thread");  // a build that is set up for it gets the same hooks
  const Words seen = expand(arguments);
  refuse_conflicts(seen);
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path lib = (bin / STRESSMIN_LIB_FROM_BIN).lexically_normal();
  Words command = choose_compiler();
  if (real_path(command.front()).empty()) {
    throw Error("cannot run the compiler " + command.front() +
                " (" STRESSMIN_COMPILER_VARIABLE " chooses it): No such file or directory");
  }
  const bool uses_clang = std::ranges::any_of(command, is_clang);
  command.push_back("-B" + (lib / "stressmin/assembler").string());
  if (uses_clang) {
    append(command, split(STRESSMIN_CLANG_FLAGS));
    // Only Clang's own assembler understands what these make it write.
    if (has_any(seen, {"-masm=intel", "-fasm-blocks", "-fms-extensions"}))
      command.emplace_back("-fintegrated-as");
    // The headers need C++17, which Clang makes the default only from version 16 on.
    const bool is_cxx = std::string_view(STRESSMIN_DEFAULT_COMPILER) == "c++";
    if (is_cxx && !names_other_language(seen)) command.emplace_back("-std=gnu++17");
  } else {
    append(command, split(STRESSMIN_GCC_FLAGS));
    command.push_back("-specs=" + (lib / "stressmin/gcc.specs").string());
    command.emplace_back("-fprofile-update=prefer-atomic");
  }
  // The user's own flags come later, and so win.
  // GCC would put the command line into debug information that the user has not asked for.
  append(command, {"-g", "-gno-record-gcc-switches"});
  // This, the way of counting for --coverage and the library are what -pthread stands for. That
  // flag itself garbles a command of Debian's GCC that has --coverage and -save-temps.
  command.emplace_back("-D_REENTRANT");
  // ccache sets this for the compiler that it runs.
  if (std::getenv("CCACHE_DISABLE") != nullptr && has_any(seen, {"-E"}))
    append(command, {"-include", lib / "stressmin/uncached.h"});
  // Naming /usr/include again would put it before libstdc++'s headers, and break their
  // #include_next.
  const fs::path include = (bin / STRESSMIN_INCLUDE_FROM_BIN).lexically_normal();
  if (include != "/usr/include") append(command, {"-isystem", include});
  const bool is_linked = links(seen);
  if (is_linked) {
    // First, so that its functions are found before those of any other library.
    append(command, {"-Wl,--push-state,--no-as-needed", "-Xlinker", lib / "libstressmin.so",
                     "-Wl,--pop-state", "-Xlinker", "-rpath", "-Xlinker", lib});
    append(command, split(STRESSMIN_LINK_FLAGS));
  }
  append(command, arguments);
  // Clang has been told to link no sanitizer's runtime. GCC's has all but one of the same checks.
  const auto checks_behaviour = [](const std::string& word) {
    return word.starts_with("-fsanitize=");
  };
  if (uses_clang && std::ranges::any_of(seen, checks_behaviour)) {
    command.emplace_back("-fno-sanitize=function");
    if (is_linked) command.emplace_back("-l:libubsan.so.1");
  }
  if (is_linked) command.emplace_back("-lpthread");
  if (is_linked && !has_any(seen, {"-shared", "--shared"})) {
    append(command, {"-Xlinker", lib / "libstressmin_main.a"});
    append(command, split(STRESSMIN_GTEST_FLAGS));
    // Globals then keep their addresses even where randomization cannot be turned off.
    if (!has_any(seen, {"-pie"})) command.emplace_back("-no-pie");
  }
  command.insert(command.begin(), lib / "stressmin/note-command");
  return command;
}

/// The compiler's own help comes after this.
void print_help() {
  std::cout << kPurposeOfTheWrappers << "\n\n";
  for (const std::string_view paragraph : kHelpOfTheWrappers) std::cout << paragraph << "\n\n";
  std::cout.flush();
}

}  // namespace
}  // namespace stressmin

int main(int argc, char** argv) {
  try {
    if (argc == 2 && std::string_view(argv[1]) == "--help") stressmin::print_help();
    const std::vector<std::string> command = stressmin::command_for({argv + 1, argv + argc});
    stressmin::replace_process(command);
    stressmin::throw_system_error("cannot run " + command.front());
  } catch (const std::exception& error) {
    std::cerr << "stressmin: " << error.what() << '\n';
    return 2;
  }
}
