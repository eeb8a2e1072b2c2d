#include "cli/suite/fixtures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "os/sandbox/command.hpp"

namespace stressmin {
namespace {

/// This is CTest's own default for a test in a dashboard.
constexpr std::chrono::seconds kTimeForAFixture{1500};

bool overlap(const auto& some, const auto& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

}  // namespace

void Fixtures::prepare_for(const SuiteEntry& entry) {
  if (entry.needs.empty() && entry.follows.empty()) return;
  needed_.insert(entry.needs.begin(), entry.needs.end());
  for (const SuiteEntry& other : entries_) {
    const bool is_set_up = overlap(other.sets_up, entry.needs);
    if (other.is_disabled || (!is_set_up && std::ranges::count(entry.follows, other.name) == 0))
      continue;
    if (const std::string& problem = run(other); is_set_up && !problem.empty())
      throw Error("its set-up " + other.name + " has failed: " + problem);
  }
}

void Fixtures::clean_up() {
  for (const SuiteEntry& entry : entries_) {
    if (!entry.is_disabled && overlap(entry.cleans_up, needed_))
      problems_[&entry] = run_natively(entry);
  }
}

std::string Fixtures::run_natively(const SuiteEntry& entry) {
  if (entry.command.empty()) return "its program has not been built";
  CommandResult result = run_command({entry.command, entry.directory, entry.environment,
                                      kFullAccess, entry.timeout.value_or(kTimeForAFixture)});
  if (result.is_out_of_time)
    return "it had not ended after " + describe(entry.timeout.value_or(kTimeForAFixture));
  descendants_.push_back(result.descendants);
  const PassRule& rule = entry.pass_rule;
  if ((result.status == 0) != rule.will_fail || !rule.pass_patterns.empty()) return "";
  while (result.output.ends_with('\n')) result.output.pop_back();
  const std::string last_line = result.output.substr(result.output.rfind('\n') + 1);
  return fmt::format("it exited with status {}{}{}", result.status, last_line.empty() ? "" : ": ",
                     last_line);
}

const std::string& Fixtures::run(const SuiteEntry& entry) {
  const auto [place, is_new] = problems_.try_emplace(&entry);
  if (!is_new) return place->second;
  try {
    prepare_for(entry);
    before_run_(entry);
    place->second = run_natively(entry);
  } catch (const Error& error) {
    place->second = error.what();
  }
  return place->second;
}

}  // namespace stressmin
