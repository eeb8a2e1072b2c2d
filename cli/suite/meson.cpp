#include "cli/suite/meson.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "os/error.hpp"
#include "os/files.hpp"
#include "os/sandbox/command.hpp"

namespace stressmin {
namespace {

constexpr const char* kMesonTests = "meson-info/intro-tests.json";
constexpr int kSkipStatusOfMeson = 77;

/// Meson's list does not say which tests should fail. Its own data does, in the same order.
nlohmann::json ask_which_should_fail(const std::filesystem::path& build) {
  const CommandResult answer = run_command(
      {{"meson", "runpython", "-c",
        "import json, pickle; print(json.dumps([bool(getattr(test, 'should_fail', None) or "
        "getattr(test, 'expected_fail', None)) for test in "
        "pickle.load(open('meson-private/meson_test_setup.dat', 'rb'))]))"},
       build,
       {{VariableChange::Kind::set, "PYTHONDONTWRITEBYTECODE", "1"}}});
  const std::size_t last_line = answer.output.rfind('\n', answer.output.size() - 2) + 1;
  if (answer.status != 0) {
    throw Error("meson cannot tell which tests of " + build.string() + " should fail: " +
                answer.output.substr(last_line, answer.output.size() - last_line - 1));
  }
  return nlohmann::json::parse(answer.output.substr(last_line));
}

SuiteEntry meson_entry_of(const nlohmann::json& test, bool should_fail,
                          const std::filesystem::path& build) {
  const nlohmann::json& directory = test.at("workdir");
  SuiteEntry entry{.name = test.at("name"),
                   .command = test.at("cmd"),
                   .directory = directory.is_null() ? build.string() : directory.get<std::string>(),
                   .pass_rule = {.will_fail = should_fail, .skip_status = kSkipStatusOfMeson},
                   .runs_alone = !test.value("is_parallel", true),
                   .timeout = timeout_of(test.value("timeout", 0.0))};
  entry.pass_rule.reads_tap = test.value("protocol", "") == "tap";
  for (const auto& variable : test.at("env").items()) {
    // Meson adds the folders of the project's libraries to this one.
    const bool adds = variable.key() == "LD_LIBRARY_PATH";
    entry.environment.push_back({adds ? VariableChange::Kind::prepend : VariableChange::Kind::set,
                                 variable.key(), variable.value(), adds ? ":" : ""});
  }
  unwrap_command(entry);
  return entry;
}

}  // namespace

bool is_meson_build(const std::string& directory) {
  return std::filesystem::exists(std::filesystem::path(directory) / kMesonTests);
}

std::vector<SuiteEntry> list_meson_entries(const std::string& directory) {
  const std::filesystem::path build = std::filesystem::absolute(directory).lexically_normal();
  std::vector<SuiteEntry> entries;
  try {
    const nlohmann::json should_fail = ask_which_should_fail(build);
    for (const nlohmann::json& test : nlohmann::json::parse(read_file(build / kMesonTests)))
      entries.push_back(meson_entry_of(test, should_fail.at(entries.size()), build));
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("cannot read Meson's list of tests: ") + error.what());
  }
  if (entries.empty())
    throw Error("Meson knows no test in " + directory +
                "; turn the project's tests on, and build it");
  return entries;
}

}  // namespace stressmin
