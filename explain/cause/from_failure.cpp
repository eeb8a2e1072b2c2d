// The hypotheses that need no experiment: a cycle of locks, a step that was made spurious, a wait
// that does not check its predicate again, and a signal that comes at a bad moment.

#include <algorithm>

#include "explain/cause/hypothesis.hpp"
#include "replay/conflict.hpp"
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

/// A thread is left waiting, and a handler of its own has changed what it had just looked at.
std::optional<CriticalOrdering> lost_signal(const Run& run) {
  const auto end = static_cast<std::uint32_t>(run.events.size());
  for (const Waiter& waiter : run.failure->waiters) {
    const auto last_own = [&](std::uint32_t before, auto is_wanted) {
      return before == kNone ? kNone : last_before(run, before, [&](const Event& event) {
        return event.thread == waiter.thread && is_wanted(event);
      });
    };
    const std::uint32_t wait = last_own(end, [](const Event& /*event*/) { return true; });
    const std::uint32_t signal =
        last_own(wait, [](const Event& event) { return event.kind == EventKind::signal; });
    if (signal == kNone || !is_system_call(waiter.operation)) continue;
    const std::uint32_t check = last_own(signal, [&](const Event& event) {
      return only_reads(event.kind) &&
             std::any_of(run.events.begin() + signal, run.events.begin() + wait,
                         [&](const Event& later) {
                           return later.thread == waiter.thread && later.address == event.address &&
                                  accesses_memory(later.kind) && modifies_object(later);
                         });
    });
    const std::uint32_t kill = last_before(run, signal, [&](const Event& event) {
      return event.kind == EventKind::kill && chosen_by(event) == waiter.thread;
    });
    if (check != kNone && kill != kNone && check < kill)
      return CriticalOrdering{{step_at(run, check), step_at(run, kill), step_at(run, wait)},
                              BugPattern::lost_wake_up};
  }
  return std::nullopt;
}

/// The failing thread has been interrupted by a signal between two steps that may belong together.
std::optional<CriticalOrdering> untimely_signal(const Run& run) {
  const Failure& failure = *run.failure;
  const std::uint32_t signal =
      last_before(run, static_cast<std::uint32_t>(run.events.size()), [&](const Event& event) {
        return event.kind == EventKind::signal &&
               (event.thread == failure.thread ||
                std::ranges::any_of(chief_waiters(failure), [&](const Waiter* waiter) {
                  return waiter->thread == event.thread;
                }));
      });
  if (signal == kNone) return std::nullopt;
  const ThreadIndex thread = run.events[signal].thread;
  const std::uint32_t kill = last_before(run, signal, [&](const Event& event) {
    return event.kind == EventKind::kill && chosen_by(event) == thread;
  });
  if (kill == kNone || run.events[kill].thread == thread) return std::nullopt;
  const std::vector<std::uint32_t> held = locks_held(run, thread, signal);
  const std::uint32_t first =
      held.empty()
          ? last_before(run, kill, [&](const Event& event) { return event.thread == thread; })
          : held.back();
  if (first == kNone || !has_object(run.events[first].kind)) return std::nullopt;
  return CriticalOrdering{{step_at(run, first), step_at(run, kill), step_at(run, signal)}};
}

}  // namespace

Hypotheses propose_from_failure(const Run& failing) {
  Hypotheses hypotheses;
  for (const auto propose :
       {lock_order_cycle, last_spurious_step, stolen_wake_up, lost_signal, untimely_signal}) {
    if (std::optional<CriticalOrdering> ordering = propose(failing))
      hypotheses.push_back({std::move(*ordering), Hypothesis::Rank::known_pattern});
  }
  return hypotheses;
}

}  // namespace stressmin
