#include "cli/suite/ctest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/suite/frameworks.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "os/sandbox/command.hpp"

namespace stressmin {
namespace {

using Strings = std::vector<std::string>;

/// Reads the items of ENVIRONMENT_MODIFICATION, which have the form NAME=OPERATION:VALUE.
EnvironmentChanges read_modifications(const Strings& items) {
  using enum VariableChange::Kind;
  EnvironmentChanges changes;
  for (const std::string& item : items) {
    const std::size_t equals = item.find('=');
    const std::size_t colon = item.find(':', equals);
    if (colon == std::string::npos) continue;
    const std::string name = item.substr(0, equals);
    const std::string operation = item.substr(equals + 1, colon - equals - 1);
    if (operation == "reset") {
      std::erase_if(changes, [&](const VariableChange& change) { return change.name == name; });
      continue;
    }
    changes.push_back({operation == "unset"             ? unset
                       : operation.ends_with("append")  ? append
                       : operation.ends_with("prepend") ? prepend
                                                        : set,
                       name, item.substr(colon + 1),
                       operation.starts_with("path")    ? ":"
                       : operation.starts_with("cmake") ? ";"
                                                        : ""});
  }
  return changes;
}

SuiteEntry entry_of(const nlohmann::json& test) {
  nlohmann::json properties = nlohmann::json::object();
  for (const nlohmann::json& property : test.value("properties", nlohmann::json::array()))
    properties[property.at("name").get<std::string>()] = property.at("value");
  const auto list = [&](const char* name) { return properties.value(name, Strings()); };
  SuiteEntry entry{.name = test.at("name"),
                   .command = test.value("command", Strings()),
                   .directory = properties.value("WORKING_DIRECTORY", "."),
                   .pass_rule = {.will_fail = properties.value("WILL_FAIL", false),
                                 .skip_status = properties.value("SKIP_RETURN_CODE", 0),
                                 .pass_patterns = list("PASS_REGULAR_EXPRESSION"),
                                 .fail_patterns = list("FAIL_REGULAR_EXPRESSION"),
                                 .skip_patterns = list("SKIP_REGULAR_EXPRESSION")},
                   .is_disabled = properties.value("DISABLED", false),
                   .runs_alone = properties.value("RUN_SERIAL", false),
                   .timeout = timeout_of(properties.value("TIMEOUT", 0.0)),
                   .sets_up = list("FIXTURES_SETUP"),
                   .needs = list("FIXTURES_REQUIRED"),
                   .cleans_up = list("FIXTURES_CLEANUP"),
                   .follows = list("DEPENDS"),
                   .locks = list("RESOURCE_LOCK")};
  std::ranges::transform(list("ENVIRONMENT"), std::back_inserter(entry.environment),
                         VariableChange::parse);
  std::ranges::move(read_modifications(list("ENVIRONMENT_MODIFICATION")),
                    std::back_inserter(entry.environment));
  unwrap_command(entry);
  return entry;
}

/// CTest empties the logs of the directory that it is started in, even for a listing. So without
/// private files it is started in another, which has the build as its only subdirectory.
CommandResult ask_ctest(const std::filesystem::path& build, const std::string& configuration) {
  NativeCommand command{{"ctest", "--show-only=json-v1"}, build, without_report_files({})};
  if (!configuration.empty()) command.words.insert(command.words.end(), {"-C", configuration});
  if (CommandResult listed = run_command(command); !Sandbox::lack_of_namespaces()) return listed;

  const ScratchDirectory scratch;
  // Nothing inside a bracket argument has a meaning, but for the bracket that ends it.
  std::string equals = "=";
  while (build.native().find(']' + equals) != std::string::npos) equals += '=';
  write_file(scratch.path() / "CTestTestfile.cmake",
             fmt::format("subdirs([{0}[{1}]{0}])\n", equals, build.native()));
  for (const char* name : {"CTestCustom.cmake", "CTestCustom.ctest"}) {
    if (std::filesystem::exists(build / name))
      std::filesystem::copy_file(build / name, scratch.path() / name);
  }
  // The scripts that discover tests keep their results in files, so these cannot just be refused.
  command.directory = scratch.path();
  command.access.real_files = true;
  return run_command(command);
}

std::vector<SuiteEntry> list_configuration(const std::filesystem::path& build,
                                           const std::string& configuration) {
  CommandResult listed = ask_ctest(build, configuration);
  if (listed.status == 0) return read_ctest_listing(listed.output);
  while (listed.output.ends_with('\n')) listed.output.pop_back();
  std::ranges::replace(listed.output, '\n', ' ');
  throw Error("ctest cannot list the tests of " + build.string() + ": " + listed.output);
}

/// Returns none unless the generator has several. `build` may be a folder within the build.
Strings configurations_of(std::filesystem::path build) {
  while (!std::filesystem::exists(build / "CMakeCache.txt")) {
    if (!build.has_relative_path()) return {};
    build = build.parent_path();
  }
  const std::string cache = read_file(build / "CMakeCache.txt");
  const std::size_t key = cache.find("\nCMAKE_CONFIGURATION_TYPES:");
  if (key == std::string::npos ||
      cache.find("\nCMAKE_GENERATOR:INTERNAL=Ninja Multi") == std::string::npos)
    return {};
  const std::size_t value = cache.find('=', key) + 1;
  std::istringstream list(cache.substr(value, cache.find('\n', value) - value));
  Strings names;
  for (std::string name; std::getline(list, name, ';');) names.push_back(name);
  return names;
}

/// CTest gives no command for a test whose program has not been built.
std::string built_configuration(const std::filesystem::path& build) {
  const Strings all = configurations_of(build);
  Strings built;
  for (const std::string& name : all) {
    const std::vector<SuiteEntry> entries = list_configuration(build, name);
    if (std::ranges::any_of(entries, [&](const SuiteEntry& entry) {
          return !entry.command.empty() &&
                 entry.command.front().find('/' + name + '/') != std::string::npos;
        }))
      built.push_back(name);
  }
  if (all.empty() || built.size() == 1) return built.empty() ? "" : built.front();
  throw Error(fmt::format("{} has the configurations {}; name one that is built with --config",
                          build.string(), fmt::join(built.empty() ? all : built, ", ")));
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

std::vector<SuiteEntry> list_ctest_entries(const std::string& directory,
                                           const std::optional<std::string>& configuration) {
  if (!std::filesystem::exists(std::filesystem::path(directory) / "CTestTestfile.cmake")) {
    throw Error(
        directory +
        " has no CTestTestfile.cmake; name the build directory of Meson, or that of a CMake "
        "project that calls enable_testing(), or name the test programs");
  }
  const std::filesystem::path build = std::filesystem::absolute(directory).lexically_normal();
  std::vector<SuiteEntry> entries =
      list_configuration(build, configuration ? *configuration : built_configuration(build));
  if (entries.empty())
    throw Error("CTest knows no test in " + directory +
                (configuration ? " for " + *configuration : "") +
                "; turn the project's tests on, and build it");
  for (SuiteEntry& entry : entries) entry.directory = build / entry.directory;
  return entries;
}

}  // namespace stressmin
