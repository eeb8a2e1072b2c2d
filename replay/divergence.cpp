#include "replay/divergence.hpp"

#include "trace/error.hpp"

namespace stressmin {
namespace {

bool same_event(const Run& a, const Run& b, std::size_t index) {
  const Event& x = a.events[index];
  const Event& y = b.events[index];
  return a.threads[x.thread].key == b.threads[y.thread].key && x.kind == y.kind &&
         site_of(a, x) == site_of(b, y) && call_tag_of(a, x) == call_tag_of(b, y);
}

std::string describe(const Run& run, const Event& event) {
  const std::string text = thread_name(event.thread).append("'s ").append(name_of(event.kind));
  const std::string location = location_of(run, event.place);
  return location.empty() ? text : text + " at " + location;
}

std::string describe_end(const Run& run) {
  if (!run.failure) return "a pass";
  const std::string& location = run.failure->location;
  return "a failure (" + std::string(name_of(run.failure->kind)) +
         (location.empty() ? ")" : " at " + location + ")");
}

}  // namespace

Run replay_exactly(Executor& executor, const Scenario& scenario, const Limits& limits,
                   const Run& expected) {
  Outcome outcome =
      executor.run({scenario, {.strategy = Strategy::exact, .guide = guide_of(expected)}, limits});
  if (outcome.ending > Ending::diverged) throw Error(outcome.problem);
  Run& actual = outcome.run;
  std::size_t index = 0;
  while (index < expected.events.size() && index < actual.events.size() &&
         same_event(expected, actual, index)) {
    ++index;
  }
  const bool expected_more = index < expected.events.size();
  if (!expected_more && outcome.ending == Ending::failed &&
      same_failure(*expected.failure, *actual.failure)) {
    return std::move(actual);
  }
  executor.annotate(actual);
  std::string found = expected_more ? "that it cannot happen" : "another event";
  if (index < actual.events.size()) {
    found = describe(actual, actual.events[index]);
  } else if (outcome.ending != Ending::diverged) {
    found = describe_end(actual);
  }
  throw Error(
      "the replay diverged at event " + std::to_string(index + 1) + ": expected " +
      (expected_more ? describe(expected, expected.events[index]) : describe_end(expected)) +
      ", but found " + found + std::string(kLikelyCauses));
}

}  // namespace stressmin
