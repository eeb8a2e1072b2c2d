#include "monitor/kernel/processes/pass_or_fail.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "monitor/kernel/system_call.hpp"
#include "trace/ctest_pattern.hpp"
#include "trace/printed_check.hpp"
#include "trace/tap.hpp"

namespace stressmin::kernel {
namespace {

/// Patterns are looked for in so much of a run's output.
constexpr std::size_t kMostOutputMatched = 16 * kMebibyte;

struct Output {
  PrintedCheckReader checks;
  std::string text;  // if the rule needs it
};

constinit RunLocal<Output, AtCheckpoint::is_copied> printed;

/// The patterns are the same for all plans of a server, so a checkpoint may come after this.
const PassRule& pass_rule() { return engine->state().plan->limits.pass_rule; }

const std::string* first_match(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return nullptr;
  const Unobserved unobserved;
  const std::string text = as_ctest_reads(printed->text);
  const auto found = std::ranges::find_if(
      patterns, [&](const std::string& pattern) { return ctest_finds(pattern, text); });
  return found == patterns.end() ? nullptr : &*found;
}

}  // namespace

void note_output(std::string_view text) {
  if (pass_rule().needs_output())
    printed->text.append(text.substr(0, kMostOutputMatched - printed->text.size()));
  std::optional<Failure> failure = printed->checks.read(text);
  if (printed->checks.has_read_a_skip()) engine->status().raise(Notice::skipped);
  if (!failure) return;
  const PassRule& rule = engine->plan().limits.pass_rule;
  if (rule.ends_at_printed_checks && !rule.ignores_checks() &&
      std::ranges::count(rule.expected_checks, failure->location) == 0)
    engine->endings().fail(std::move(*failure));
}

Failure failure_by_status(int status) {
  const std::string text = "status " + std::to_string(status);
  return {.kind = FailureKind::exit, .variety = text, .message = "exited with " + text};
}

std::optional<Failure> judge_exit(int status) {
  const PassRule& rule = pass_rule();
  if (!rule.needs_output() && !rule.will_fail && status == 0) return std::nullopt;
  if ((status != 0 && status == rule.skip_status) || first_match(rule.skip_patterns) != nullptr) {
    engine->status().raise(Notice::skipped);
    return std::nullopt;
  }
  if (printed->text.size() == kMostOutputMatched &&
      (rule.ignores_checks() || !rule.fail_patterns.empty() || read_tap(printed->text).has_plan))
    unsupported("prints more than the 16 MiB by which it can be judged");
  std::optional<Failure> failure;
  if (const std::string* pattern = first_match(rule.fail_patterns)) {
    failure = {.kind = FailureKind::exit,
               .variety = "output",
               .message = "printed what matches FAIL_REGULAR_EXPRESSION " + *pattern};
  } else if (const std::optional<std::string> line =
                 rule.reads_tap ? read_tap(printed->text).failure : std::nullopt) {
    failure = {.kind = FailureKind::exit, .variety = "TAP", .message = "printed " + *line};
  } else if (rule.pass_patterns.empty()) {
    if (status != 0) failure = failure_by_status(status);
  } else if (first_match(rule.pass_patterns) == nullptr) {
    failure = {.kind = FailureKind::exit,
               .variety = "no output",
               .message = "printed nothing that matches PASS_REGULAR_EXPRESSION"};
  }
  if (!rule.will_fail) return failure;
  if (failure) return std::nullopt;
  return Failure{.kind = FailureKind::exit,
                 .variety = "success",
                 .message = "succeeded, although the test is marked WILL_FAIL"};
}

}  // namespace stressmin::kernel
