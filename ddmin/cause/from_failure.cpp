// The hypotheses that need no experiment: a cycle of locks, a step that was made spurious, and a
// wait that does not check its predicate again.

#include <algorithm>

#include "ddmin/cause/hypothesis.hpp"
#include "schedule/conflict.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

std::optional<CriticalOrdering> lock_order_cycle(const Run& run) {
  const std::vector<const Waiter*> cycle = wait_cycle(*run.failure);
  if (cycle.size() < 2) return std::nullopt;
  CriticalOrdering ordering{.pattern = BugPattern::lock_order_cycle};
  for (const Waiter* waiter : cycle) {
    const std::vector<std::uint32_t> held = locks_held(run, waiter->holder, run.events.size());
    const auto lock = std::ranges::find(
        held, waiter->address, [&](std::uint32_t each) { return run.events[each].address; });
    if (!takes_lock(waiter->operation) || lock == held.end()) return std::nullopt;
    ordering.steps.push_back(step_at(run, *lock));
  }
  std::ranges::sort(ordering.steps, {}, &CriticalStep::event);
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    ordering.steps.push_back(
        step_of(run, **std::ranges::find(cycle, ordering.steps[i].thread, &Waiter::thread)));
  }
  return ordering;
}

std::optional<CriticalOrdering> last_spurious_step(const Run& run) {
  for (auto index = static_cast<std::uint32_t>(run.events.size()); index-- > 0;) {
    if ((run.events[index].flags & kSpurious) != 0)
      return CriticalOrdering{{step_at(run, index)}, BugPattern::spurious_step};
  }
  return std::nullopt;
}

/// The failing thread was woken, but another has made its predicate false again before it went on.
std::optional<CriticalOrdering> stolen_wake_up(const Run& run) {
  const ThreadIndex thread = run.failure->thread;
  const auto end = static_cast<std::uint32_t>(run.events.size());
  const std::uint32_t wait = last_before(run, end, [&](const Event& event) {
    return event.thread == thread &&
           (event.kind == EventKind::wait || event.kind == EventKind::unlock);
  });
  if (wait == kNone || run.events[wait].kind != EventKind::wait) return std::nullopt;
  const std::uint32_t check = last_before(run, wait, [&](const Event& event) {
    return event.thread == thread &&
           (takes_lock(event.kind) ||
            std::any_of(run.events.begin() + wait, run.events.end(), [&](const Event& other) {
              return accesses_memory(other.kind) && conflict(event, other);
            }));
  });
  if (check == kNone) return std::nullopt;
  const Event& checked = run.events[check];
  std::uint32_t use = wait;
  while (use < end &&
         (run.events[use].thread != thread || run.events[use].address != checked.address))
    ++use;
  if (use == end || !only_reads(checked.kind) || run.events[use].value != checked.value ||
      stack_hash_of(run, run.events[use]) == stack_hash_of(run, checked))
    return std::nullopt;
  const std::uint32_t theft =
      last_before(run, use, [&](const Event& event) { return conflict(checked, event); });
  if (theft == kNone || theft < wait) return std::nullopt;
  return CriticalOrdering{{step_at(run, check), step_at(run, theft), step_at(run, use)},
                          BugPattern::check_then_act};
}

}  // namespace

Hypotheses propose_from_failure(const Run& failing) {
  Hypotheses hypotheses;
  for (const auto propose : {lock_order_cycle, last_spurious_step, stolen_wake_up}) {
    if (std::optional<CriticalOrdering> ordering = propose(failing))
      hypotheses.push_back({std::move(*ordering), Hypothesis::Rank::known_pattern});
  }
  return hypotheses;
}

}  // namespace stressmin
