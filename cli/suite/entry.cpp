#include "cli/suite/entry.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "trace/names.hpp"

namespace stressmin {
namespace {

bool is_program(const std::filesystem::path& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable) && access(path.c_str(), X_OK) == 0;
}

/// Takes `stressmin run` and its options off a command. The program stands among those, or after
/// the "--". Returns false if stressmin is to do something else.
bool unwrap_search(SuiteEntry& entry) {
  std::vector<std::string>& words = entry.command;
  if (words.size() < 3 || (words[1] != "run" && words[1] != "record")) return false;
  const auto dashes = std::ranges::find(words, "--");
  const auto program = std::find_if(words.begin() + 2, dashes, [&](const std::string& word) {
    return is_program(std::filesystem::path(entry.directory) / word);
  });
  std::vector<std::string> command(dashes == words.end() ? dashes : dashes + 1, words.end());
  if (program != dashes)
    command.insert(command.begin(), std::filesystem::path(entry.directory) / *program);
  if (command.empty()) return false;
  words = std::move(command);
  return true;
}

}  // namespace

void unwrap_command(SuiteEntry& entry) {
  std::vector<std::string>& words = entry.command;
  while (!words.empty()) {
    const std::string_view tool = file_name(words.front());
    auto rest = words.begin() + 1;
    EnvironmentChanges changes;
    if (tool == "stressmin") {
      if (unwrap_search(entry)) continue;
      entry.why_skipped = "a command of stressmin itself";
      return;
    }
    if (tool == "env" ||
        (tool == "cmake" && words.size() > 3 && words[1] == "-E" && words[2] == "env")) {
      constexpr std::string_view kUnset = "--unset=";
      for (rest += tool == "env" ? 0 : 2;
           rest != words.end() && rest->find('=') != std::string::npos; ++rest)
        changes.push_back(
            VariableChange::parse(rest->substr(rest->starts_with(kUnset) ? kUnset.size() : 0)));
    } else {
      return;
    }
    if (rest != words.end() && *rest == "--") ++rest;
    if (rest == words.end() || rest->starts_with('-')) return;
    entry.environment.insert(entry.environment.end(), changes.begin(), changes.end());
    words.erase(words.begin(), rest);
  }
}

std::optional<std::chrono::milliseconds> timeout_of(double seconds) {
  constexpr double kLongestTimeout = 1e9;
  if (!(seconds > 0 && seconds < kLongestTimeout)) return std::nullopt;
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace stressmin
