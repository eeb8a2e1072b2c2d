#include "ddmin/test_case.hpp"

#include <algorithm>
#include <numeric>

namespace stressmin {
namespace {

/// Returns the records of `more` whose identity is not in `known`.
template <class Record>
std::vector<const Record*> missing_from(const std::vector<Record>& known,
                                        const std::vector<Record>& more, auto Record::*identity) {
  std::vector<std::remove_cvref_t<decltype(known.front().*identity)>> sorted;
  sorted.reserve(known.size());
  for (const Record& record : known) sorted.push_back(record.*identity);
  std::ranges::sort(sorted);
  std::vector<const Record*> missing;
  for (const Record& record : more) {
    if (!std::ranges::binary_search(sorted, record.*identity)) missing.push_back(&record);
  }
  return missing;
}

PlacedCall placed(const Run& run, const Call& call) {
  return {call.id, run.threads[call.thread].key, call.team, call.role, call.phase};
}

}  // namespace

std::vector<ThreadRecord> TestCase::threads() const {
  std::vector<ThreadRecord> all(failing.threads.begin() + 1, failing.threads.end());
  if (!has_calls()) return all;
  for (const ThreadRecord* thread :
       missing_from(failing.threads, passing.threads, &ThreadRecord::key)) {
    all.push_back(*thread);
  }
  return all;
}

std::vector<PlacedCall> TestCase::calls() const {
  // A call takes effect with its last change to anything, which it may make long after it began.
  std::vector<std::size_t> effect(failing.calls.size());
  for (std::size_t index = 0; index < failing.events.size(); ++index) {
    const Event& event = failing.events[index];
    if (event.call != kNone && (event.kind == EventKind::call_begin || modifies_object(event))) {
      effect[event.call] = index;
    }
  }
  std::vector<CallIndex> order(failing.calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](CallIndex call) { return effect[call]; });
  std::vector<PlacedCall> all;
  all.reserve(order.size());
  for (const CallIndex call : order) all.push_back(placed(failing, failing.calls[call]));
  for (const Call* call : missing_from(failing.calls, passing.calls, &Call::id)) {
    all.push_back(placed(passing, *call));
  }
  return all;
}

Complexity TestCase::complexity(bool threads_come_first) const {
  const RunSize size = size_of(failing);
  Complexity result{
      .stall = scenario.stall,
      .memory = scenario.memory,
      .threads = threads_come_first ? size.threads : 0,
      .calls = size.calls,
      .unreached = !failing.is_whole()
                       ? 0
                       : threads().size() - size.threads +
                             missing_from(failing.calls, passing.calls, &Call::id).size(),
      .deviations = Complexity::kPreemptionsOfAWeakChoice * size.weak_choices + size.preemptions,
      .weak_choices = size.weak_choices,
      .preemptions = size.preemptions,
      .threads_of_run = size.threads,
      .switches = failing.totals.switches,
      .length = size.events,
      .events = size.events};
  const auto last = std::ranges::find(failing.choices.rbegin(), failing.choices.rend(),
                                      Choice::Kind::preemption, &Choice::kind);
  if (last != failing.choices.rend()) result.length += last->step;
  result.concurrent_calls = size.calls;
  if (!failing.is_whole()) return result;
  for (const Call& call : failing.calls)
    result.concurrent_calls -= call.phase == Phase::concurrent ? 0 : 1;
  for (const Pick& pick : failing.picks) result.picks += pick.bound == 0 ? 0 : pick.value;
  return result;
}

std::uint64_t kept_of_a_passing_run(const Run& failing) {
  // All of the calls that a failing run never gets to can be removed only if they are known.
  if (failing.totals.calls > 0) return kMostEventsKept;
  return std::min(kMostEventsKept, 2 * failing.events.size() + (1 << 14));
}

}  // namespace stressmin
