#include "suite/ctest.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "os/error.hpp"
#include "os/exec.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Strings = std::vector<std::string>;

/// Returns the value that the entry's changes so far give to a variable.
std::optional<std::string> value_in(const Strings& changes, const std::string& name) {
  const char* inherited = std::getenv(name.c_str());
  std::optional<std::string> value;
  if (inherited != nullptr) value = inherited;
  for (const std::string& change : changes) {
    if (change == name) value.reset();
    if (change.starts_with(name + '=')) value = change.substr(name.size() + 1);
  }
  return value;
}

/// Applies the items of ENVIRONMENT_MODIFICATION, which read NAME=OPERATION:VALUE.
void modify_environment(Strings& changes, const Strings& modifications) {
  const Strings before = changes;
  for (const std::string& item : modifications) {
    const std::size_t equals = item.find('=');
    const std::size_t colon = item.find(':', equals);
    if (colon == std::string::npos) continue;
    const std::string name = item.substr(0, equals);
    const std::string operation = item.substr(equals + 1, colon - equals - 1);
    std::optional<std::string> value = item.substr(colon + 1);
    if (const std::string old = value_in(changes, name).value_or("");
        operation.ends_with("pend") && !old.empty()) {
      const char* separator = operation.starts_with("path")    ? ":"
                              : operation.starts_with("cmake") ? ";"
                                                               : "";
      value = operation.ends_with("append") ? old + separator + *value : *value + separator + old;
    }
    if (operation == "unset") value.reset();
    if (operation == "reset") value = value_in(before, name);
    changes.push_back(value ? name + '=' + *value : name);
  }
}

/// Takes off what only starts the real program: `env`, `cmake -E env`, and stressmin's launcher.
void unwrap_command(SuiteEntry& entry) {
  Strings& words = entry.command;
  while (!words.empty()) {
    const std::string_view tool = file_name(words.front());
    auto rest = words.begin() + 1;
    Strings changes;
    if (tool == "stressmin") {
      rest = std::ranges::find(words, "--");
    } else if (tool == "env" ||
               (tool == "cmake" && words.size() > 3 && words[1] == "-E" && words[2] == "env")) {
      constexpr std::string_view kUnset = "--unset=";
      for (rest += tool == "env" ? 0 : 2;
           rest != words.end() && rest->find('=') != std::string::npos; ++rest)
        changes.push_back(rest->substr(rest->starts_with(kUnset) ? kUnset.size() : 0));
    } else {
      return;
    }
    if (rest != words.end() && *rest == "--") ++rest;
    if (rest == words.end() || rest->starts_with('-')) return;
    entry.environment.insert(entry.environment.end(), changes.begin(), changes.end());
    words.erase(words.begin(), rest);
  }
}

SuiteEntry entry_of(const nlohmann::json& test) {
  nlohmann::json properties = nlohmann::json::object();
  for (const nlohmann::json& property : test.value("properties", nlohmann::json::array()))
    properties[property.at("name").get<std::string>()] = property.at("value");
  const auto list = [&](const char* name) { return properties.value(name, Strings()); };
  SuiteEntry entry{.name = test.at("name"),
                   .command = test.value("command", Strings()),
                   .directory = properties.value("WORKING_DIRECTORY", "."),
                   .environment = list("ENVIRONMENT"),
                   .pass_rule = {.will_fail = properties.value("WILL_FAIL", false),
                                 .skip_status = properties.value("SKIP_RETURN_CODE", 0),
                                 .pass_patterns = list("PASS_REGULAR_EXPRESSION"),
                                 .fail_patterns = list("FAIL_REGULAR_EXPRESSION"),
                                 .skip_patterns = list("SKIP_REGULAR_EXPRESSION")},
                   .is_disabled = properties.value("DISABLED", false),
                   .sets_up = list("FIXTURES_SETUP"),
                   .needs = list("FIXTURES_REQUIRED"),
                   .cleans_up = list("FIXTURES_CLEANUP"),
                   .follows = list("DEPENDS"),
                   .locks = list("RESOURCE_LOCK")};
  modify_environment(entry.environment, list("ENVIRONMENT_MODIFICATION"));
  unwrap_command(entry);
  return entry;
}

}  // namespace

std::vector<SuiteEntry> read_ctest_listing(std::string_view text) {
  // The scripts that discover tests may print something first.
  const std::size_t start = text.starts_with('{') ? 0 : text.find("\n{");
  std::vector<SuiteEntry> entries;
  try {
    const nlohmann::json listing = nlohmann::json::parse(text.substr(std::min(start, text.size())));
    for (const nlohmann::json& test : listing.at("tests")) entries.push_back(entry_of(test));
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("cannot read CTest's list of tests: ") + error.what());
  }
  return entries;
}

std::vector<SuiteEntry> list_ctest_entries(const std::string& directory) {
  if (!std::filesystem::exists(std::filesystem::path(directory) / "CTestTestfile.cmake")) {
    throw Error(directory +
                " has no CTestTestfile.cmake; name the build directory of a CMake project that "
                "calls enable_testing(), or name the test programs");
  }
  CommandResult listed = run_command({"ctest", "--show-only=json-v1"}, directory);
  if (listed.status != 0) {
    while (listed.output.ends_with('\n')) listed.output.pop_back();
    std::ranges::replace(listed.output, '\n', ' ');
    throw Error("ctest cannot list the tests of " + directory + ": " + listed.output);
  }
  std::vector<SuiteEntry> entries = read_ctest_listing(listed.output);
  if (entries.empty())
    throw Error("CTest knows no test in " + directory +
                "; turn the project's tests on, and build it");
  return entries;
}

}  // namespace stressmin
