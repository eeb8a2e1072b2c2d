// A signal interrupts a thread as a preemption does, but no other thread need run for it.

#include <algorithm>

#include "explain/facts/facts.hpp"

namespace stressmin {
namespace {

bool is_signal(const Event& event) { return event.kind == EventKind::signal; }

std::uint32_t kill_before(const IndexedRun& indexed, std::uint32_t signal) {
  for (std::uint32_t index = signal; index-- > 0;) {
    if (indexed[index].kind == EventKind::kill &&
        chosen_by(indexed[index]) == indexed[signal].thread)
      return index;
  }
  return kNone;
}

/// A thread is left waiting, and a handler of its own has changed what it had just looked at.
std::optional<CriticalOrdering> lost_signal(const IndexedRun& indexed, const Waiter& waiter) {
  const std::uint32_t wait = indexed.last_of(waiter.thread);
  if (wait == kNone || !is_system_call(waiter.operation)) return std::nullopt;
  const std::uint32_t signal = indexed.own_before(indexed.previous(wait), is_signal);
  if (signal == kNone) return std::nullopt;
  const std::uint32_t check = indexed.own_before(signal, [&](const Event& event) {
    return only_reads(event.kind) &&
           indexed.use_from(event.address, signal, [&](const Event& later) {
             return later.thread == waiter.thread && later.address == event.address &&
                    changes_variable(later);
           }) < wait;
  });
  const std::uint32_t kill = kill_before(indexed, signal);
  if (check == kNone || kill == kNone || kill < check) return std::nullopt;
  return CriticalOrdering{{indexed.step(check), indexed.step(kill), indexed.step(wait)},
                          BugPattern::lost_wake_up};
}

/// The thread has been interrupted by a signal between two steps that may belong together.
std::optional<CriticalOrdering> untimely_signal(const IndexedRun& indexed, ThreadIndex thread) {
  const std::uint32_t signal = indexed.own_before(indexed.last_of(thread), is_signal);
  const std::uint32_t kill = signal == kNone ? kNone : kill_before(indexed, signal);
  if (kill == kNone || indexed[kill].thread == thread) return std::nullopt;
  std::uint32_t first = indexed.locks_at(signal).empty() ? signal : indexed.locks_at(signal).back();
  while (first != kNone && first > kill) first = indexed.previous(first);
  if (first == kNone || !has_object(indexed[first].kind)) return std::nullopt;
  return CriticalOrdering{{indexed.step(first), indexed.step(kill), indexed.step(signal)}};
}

}  // namespace

Findings in_signals(const IndexedRun& failing) {
  const Failure& failure = *failing.run().failure;
  Findings findings;
  const auto add = [&](std::optional<CriticalOrdering> ordering) {
    if (ordering) findings.push_back({Finding::Rank::known_pattern, 0, std::move(*ordering)});
  };
  for (const Waiter& waiter : failure.waiters) add(lost_signal(failing, waiter));
  if (failure.thread != kNone) add(untimely_signal(failing, failure.thread));
  return findings;
}

}  // namespace stressmin
