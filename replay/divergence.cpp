#include "replay/divergence.hpp"

#include "os/error.hpp"
#include "trace/event_identity.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Returns the first kept event of `expected` that `actual` has another one for, or has ended
/// before.
std::size_t first_difference(const Run& expected, const Run& actual) {
  for (std::size_t index = 0; index < expected.events.size(); ++index) {
    const std::uint64_t number = number_of(expected, index);
    const std::uint32_t twin = event_numbered(actual, number);
    if (twin == kNone ? number >= actual.totals.events
                      : identity_of(expected, expected.events[index]) !=
                            identity_of(actual, actual.events[twin]))
      return index;
  }
  return expected.events.size();
}

std::string describe(const Run& run, const Event& event) {
  const std::string text = thread_name(event.thread).append("'s ").append(name_of(event.kind));
  const std::string location = location_of(run, event.call_stack);
  return location.empty() ? text : text + " at " + location;
}

std::string describe_end(const Run& run) {
  if (!run.failure) return "a pass";
  const std::string& location = run.failure->location;
  return "a failure (" + std::string(name_of(run.failure->kind)) +
         (location.empty() ? ")" : " at " + location + ")");
}

struct Difference {
  std::string where;
  std::string expected;
  std::string found;
};

Difference difference_between(const Run& expected, const Run& actual) {
  const std::size_t index = first_difference(expected, actual);
  const bool expected_more = index < expected.events.size();
  const std::uint64_t number = number_of(expected, index);
  const std::uint32_t twin = event_numbered(actual, number);
  const std::string found = twin != kNone                   ? describe(actual, actual.events[twin])
                            : number < actual.totals.events ? "another event"
                                                            : describe_end(actual);
  const std::string wanted =
      expected_more ? describe(expected, expected.events[index]) : describe_end(expected);
  return {(expected.is_whole() ? "at event " : "at or before event ") + std::to_string(number + 1),
          wanted, found};
}

[[noreturn]] void report_divergence(const Run& expected, const Outcome& outcome) {
  const auto [where, wanted, found] = difference_between(expected, outcome.run);
  throw Error("the replay diverged " + where +
              (wanted == found && !expected.is_whole()
                   ? ", among those that the trace does not hold"
                   : ": expected " + wanted + ", but found " + found) +
              std::string(kLikelyCauses));
}

}  // namespace

std::string describe_briefly(const Failure& failure) {
  return std::string(name_of(failure.kind)) +
         (failure.location.empty() ? "" : " at " + failure.location) +
         (failure.message.empty() ? "" : ": " + failure.message);
}

std::string describe_first_difference(const Run& one, const Run& other) {
  const auto [where, first, second] = difference_between(one, other);
  return where + ", where one has " + first + " and the other " + second;
}

std::optional<Run> try_to_replay(const Testbed& testbed, const Scenario& scenario,
                                 const Limits& limits, const Run& expected, KeptEvents kept) {
  Plan plan{scenario, exact_schedule(expected), limits};
  plan.limits.events = expected.totals.events + 4096;
  plan.kept = std::move(kept);
  Outcome outcome = testbed.executor.run(plan);
  if (outcome.ending == Ending::stopped) return std::nullopt;
  if (outcome.ending > Ending::stopped) throw Error(outcome.problem);
  Run& actual = outcome.run;
  const bool has_same_steps =
      first_difference(expected, actual) == expected.events.size() &&
      (expected.is_whole() || actual.is_whole() || actual.totals == expected.totals);
  if (outcome.ending == Ending::failed && same_failure(*expected.failure, *actual.failure) &&
      has_same_steps)
    return std::move(actual);
  testbed.annotator.annotate(actual);
  report_divergence(expected, outcome);
}

Run replay_exactly(const Testbed& testbed, const Scenario& scenario, const Limits& limits,
                   const Run& expected, KeptEvents kept) {
  std::optional<Run> run = try_to_replay(testbed, scenario, limits, expected, std::move(kept));
  if (!run) throw Error("interrupted in the middle of the replay");
  return std::move(*run);
}

}  // namespace stressmin
