#include "ddmin/oracle.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "trace/event_identity.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// Returns whether `large` has the preemptions of `small`, at the same places and in the same
/// order.
bool has_preemptions_of(const Run& large, const Run& small) {
  auto next = large.choices.begin();
  for (const Choice& choice : small.choices) {
    if (choice.kind != Choice::Kind::preemption) continue;
    next = std::find_if(next, large.choices.end(), [&](const Choice& other) {
      return other.thread == choice.thread && other.stack_hash == choice.stack_hash;
    });
    if (next++ == large.choices.end()) return false;
  }
  return true;
}

/// Returns whether what the threads of `small` do to shared objects happens in the same order in
/// `large`.
bool has_ordering_of(const Run& large, const Run& small) {
  if (!large.is_whole() || !small.is_whole()) return has_preemptions_of(large, small);
  // The calls of the other threads may have been left out, so calls are not compared.
  const auto identity = [](const Run& run, const Event& event) {
    EventIdentity found = identity_of(run, event);
    found.call = CallTag::outside;
    return found;
  };
  std::unordered_map<std::uint64_t, ThreadIndex> users;  // or kNone, if an address has several
  for (const Event& event : small.events) {
    ThreadIndex& user = users.try_emplace(event.address, event.thread).first->second;
    if (user != event.thread) user = kNone;
  }
  auto next = large.events.begin();
  for (const Event& event : small.events) {
    if (!has_object(event.kind) || users[event.address] != kNone) continue;
    next = std::find_if(next, large.events.end(), [&](const Event& other) {
      return identity(large, other) == identity(small, event);
    });
    if (next++ == large.events.end()) return false;
  }
  return true;
}

/// Returns whether one of these threads changes something that a thread which stays then uses.
bool prepares_for_others(const Run& run, std::span<const ThreadKey> threads) {
  std::unordered_set<std::uint64_t> changed;
  for (const Event& event : run.events) {
    if (!accesses_memory(event.kind)) continue;
    if (std::ranges::binary_search(threads, run.threads[event.thread].key)) {
      if (modifies_object(event)) changed.insert(event.address);
    } else if (changed.contains(event.address) &&
               (event.thread != kMainThread || run.failure->thread == kMainThread)) {
      return true;
    }
  }
  return !run.is_whole();
}

}  // namespace

ReductionOracle::ReductionOracle(const Testbed& testbed, TestCase& original,
                                 const Baseline& baseline, const Limits& limits)
    : testbed_(testbed),
      schedules_(testbed, baseline),
      assessment_(policy_for(original.failing).assess(schedules_, original, baseline, limits)) {}

bool ReductionOracle::admits(TestCase& test_case, const Limits& limits) {
  return policy_for(test_case.failing).admits(schedules_, assessment_, test_case, limits);
}

bool ReductionOracle::lifts(const TestCase& test_case, std::span<const ThreadKey> non_stress,
                            const Limits& limits) {
  const FailurePolicy::Rules& rules = policy_for(test_case.failing).rules;
  if (non_stress.empty() || !rules.needs_whole_test) return true;
  Plan plan{test_case.scenario, schedule_along(test_case.failing), limits};
  std::erase_if(plan.scenario.removed_threads,
                [&](ThreadKey thread) { return std::ranges::binary_search(non_stress, thread); });
  // Their calls may be left out, like any others.
  std::vector<CallRange> calls;
  for (const ThreadKey thread : non_stress) {
    if (test_case.has_calls()) calls.push_back({thread, 0, UINT32_MAX});
  }
  plan.scenario.remove(std::move(calls));
  // Where the original can fail serially, no rule but this sees that a thread was needed.
  const bool must_be_idle = !passes_serially() && rules.needs_passing_schedule;
  const auto shows_failure = [&] {
    const Outcome whole = test_case.failing.is_whole() ? testbed_.executor.run(plan)
                                                       : testbed_.executor.run_for_outcome(plan);
    return whole.ending == Ending::failed && fails_alike(test_case.failing, whole.run) &&
           has_ordering_of(whole.run, test_case.failing) &&
           !(must_be_idle && prepares_for_others(whole.run, non_stress));
  };
  if (shows_failure()) return true;
  // A guide cannot tell the further spawns and joins from its own, but choices are not misled.
  if (!test_case.failing.is_whole()) return false;
  const Schedule along = std::exchange(plan.schedule, exact_schedule(test_case.failing));
  if (shows_failure()) return true;
  // Or the main thread first starts all threads, and has no further part in the guide.
  const auto* guided = along.as<strategy::Guided>();
  if (guided == nullptr) return false;
  Guide guide = guided->guide;
  std::erase_if(guide.steps, [](const GuideStep& step) { return step.thread == kMainThread; });
  guide.steps.insert(guide.steps.begin(), {.thread = kMainThread, .kind = EventKind::finish});
  plan.schedule = {strategy::Guided{std::move(guide)}};
  return shows_failure();
}

}  // namespace stressmin
