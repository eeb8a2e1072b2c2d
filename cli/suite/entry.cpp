#include "cli/suite/entry.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {

void unwrap_command(SuiteEntry& entry) {
  std::vector<std::string>& words = entry.command;
  while (!words.empty()) {
    const std::string_view tool = file_name(words.front());
    auto rest = words.begin() + 1;
    EnvironmentChanges changes;
    if (tool == "stressmin") {
      rest = std::ranges::find(words, "--");
    } else if (tool == "env" ||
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
