// Threads may wait for each other through locks alone, or through conditions, joins and loops too.

#include <algorithm>
#include <map>
#include <set>

#include "explain/facts/facts.hpp"
#include "explain/facts/locks.hpp"
#include "explain/facts/patterns.hpp"
#include "explain/facts/region_mistakes.hpp"
#include "explain/facts/waits.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

/// Returns the event at which the holder has taken the lock that the thread waits for, or kNone.
std::uint32_t lock_awaited_by(const IndexedRun& indexed, const Waiter& waiter) {
  if (waiter.holder == kNone ||
      !(takes_lock(waiter.operation) || waiter.operation == EventKind::reenter))
    return kNone;
  const std::vector<std::uint32_t> held = locks_held(indexed.run(), waiter.holder, indexed.size());
  const auto lock = std::ranges::find(held, waiter.address,
                                      [&](std::uint32_t each) { return indexed[each].address; });
  return lock == held.end() ? kNone : *lock;
}

std::optional<CriticalOrdering> lock_order_cycle(const IndexedRun& indexed) {
  const std::vector<const Waiter*> cycle = wait_cycle(*indexed.run().failure);
  if (cycle.size() < 2) return std::nullopt;
  CriticalOrdering ordering{.pattern = BugPattern::lock_order_cycle};
  for (const Waiter* waiter : cycle) {
    const std::uint32_t lock = lock_awaited_by(indexed, *waiter);
    if (lock == kNone) return std::nullopt;
    ordering.steps.push_back(indexed.step(lock));
  }
  std::ranges::sort(ordering.steps, {}, &CriticalStep::event);
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    ordering.steps.push_back(step_of(
        indexed.run(), **std::ranges::find(cycle, ordering.steps[i].thread, &Waiter::thread)));
  }
  return ordering;
}

/// The holder of a lock that a thread waits for has forgotten it, or waits itself.
std::optional<Mistake> mistake_of_holder(const IndexedRun& indexed, const Waiter& waiter) {
  const std::uint32_t lock = lock_awaited_by(indexed, waiter);
  if (lock == kNone) return std::nullopt;
  const Frames taker = indexed.frames_of(lock);
  Mistake mistake{Mistake::Kind::lock_kept,
                  {indexed.step(lock), step_of(indexed.run(), waiter)},
                  function_of(taker)};
  const std::vector<Waiter>& waiters = indexed.run().failure->waiters;
  const auto holder = std::ranges::find(waiters, waiter.holder, &Waiter::thread);
  if (holder == waiters.end() || holder->thread == waiter.thread) return mistake;
  // Workers that queue up for their turn to wait are idle, and none would wake another.
  if (same_lines(taker, indexed.frames_of(mistake.steps.back()))) return std::nullopt;
  const CriticalStep wait = wait_of(indexed, *holder).step;
  const std::optional<CommonFrame> common = common_frame(taker, wait.call_stack.source);
  if (common && common->in_first > 0) return mistake;
  if (!holder->spinning && takes_lock(holder->operation)) return std::nullopt;
  mistake.kind = Mistake::Kind::wait_under_lock;
  mistake.steps.insert(mistake.steps.begin() + 1, wait);
  return mistake;
}

/// Where threads give back the permits that they take, one has kept its permit and has gone on.
std::optional<Mistake> permit_kept(const IndexedRun& indexed, const Waiter& waiter) {
  if (waiter.operation != EventKind::acquire) return std::nullopt;
  std::map<ThreadIndex, std::uint32_t> holders;
  std::set<CallStackIndex> returned;  // the places whose permits have been given back
  std::vector<std::uint32_t> kept;
  for (const std::uint32_t use : indexed.uses_of(waiter.address)) {
    const Event& event = indexed[use];
    if (!modifies_object(event) || accesses_memory(event.kind)) continue;
    const auto held = holders.find(event.thread);
    if (event.kind == EventKind::release && held == holders.end()) return std::nullopt;
    if (held != holders.end()) {
      if (event.kind == EventKind::release) {
        returned.insert(indexed[held->second].call_stack);
      } else {
        kept.push_back(held->second);
      }
      holders.erase(held);
    }
    if (event.kind == EventKind::acquire) holders[event.thread] = use;
  }
  for (const auto& [thread, taken] : holders) {
    const Waiter* holder = waiter_of(indexed.run(), thread);
    if (holder == nullptr || holder->address == waiter.address) kept.push_back(taken);
  }
  std::erase_if(kept,
                [&](std::uint32_t taken) { return !returned.contains(indexed[taken].call_stack); });
  if (kept.empty() || !indexed.run().is_whole()) return std::nullopt;
  return Mistake{Mistake::Kind::lock_kept,
                 {indexed.step(kept.front()), step_of(indexed.run(), waiter)},
                 function_of(indexed.frames_of(kept.front()))};
}

/// Returns the steps of the blocked thread from its change of what the holder waits for, if it has
/// made one, to its wait for the lock.
CriticalOrdering region_of_blocked(const IndexedRun& indexed, const Mistake& mistake) {
  const CriticalStep& lock = mistake.steps.front();
  const CriticalStep& blocked = mistake.steps.back();
  const std::vector<Waiter>& waiters = indexed.run().failure->waiters;
  const Wait wait = wait_of(indexed, *std::ranges::find(waiters, lock.thread, &Waiter::thread));
  const std::uint32_t change =
      indexed.own_before(indexed.last_of(blocked.thread), [&](const Event& event) {
        return changes_variable(event) &&
               std::ranges::count(wait.reads, event.address,
                                  [&](std::uint32_t read) { return indexed[read].address; }) > 0;
      });
  if (change == kNone) return {};
  return {{indexed.step(approach_to(indexed, change, kNone)), lock, blocked}};
}

/// Returns the poll of the wait whose variable `other` has written last, or kNone.
std::uint32_t poll_of(const IndexedRun& indexed, const Wait& wait, ThreadIndex other) {
  const auto found = std::ranges::find_if(wait.reads, [&](std::uint32_t read) {
    const std::uint32_t write =
        indexed.use_before(indexed[read].address, kNone, [&](const Event& event) {
          return event.address == indexed[read].address && changes_variable(event);
        });
    return write != kNone && indexed[write].thread == other;
  });
  return found == wait.reads.end() ? kNone : *found;
}

std::optional<Mistake> mutual_spin(const IndexedRun& indexed) {
  constexpr std::size_t kMostSpinners = 16;
  std::vector<Wait> spins;
  for (const Waiter& waiter : indexed.run().failure->waiters) {
    if (!waiter.spinning || spins.size() == kMostSpinners) continue;
    const Wait spin = wait_of(indexed, waiter);
    for (const Wait& other : spins) {
      const std::uint32_t own = poll_of(indexed, spin, other.step.thread);
      const std::uint32_t theirs = poll_of(indexed, other, waiter.thread);
      if (own == kNone || theirs == kNone) continue;
      return Mistake{Mistake::Kind::mutual_spin,
                     {indexed.step(theirs), indexed.step(own)},
                     function_of(indexed.frames_of(theirs))};
    }
    spins.push_back(spin);
  }
  return std::nullopt;
}

}  // namespace

Findings in_cycles(const IndexedRun& failing) {
  if (std::optional<CriticalOrdering> cycle = lock_order_cycle(failing))
    return {{Finding::Rank::certain, 0, std::move(*cycle)}};
  std::optional<Mistake> mistake;
  for (const Waiter& waiter : failing.run().failure->waiters) {
    if (!mistake) mistake = mistake_of_holder(failing, waiter);
    if (!mistake) mistake = permit_kept(failing, waiter);
  }
  if (!mistake) mistake = mutual_spin(failing);
  if (!mistake) return {};
  CriticalOrdering ordering = mistake->kind == Mistake::Kind::wait_under_lock
                                  ? region_of_blocked(failing, *mistake)
                                  : CriticalOrdering();
  return {{Finding::Rank::known_pattern, 0, std::move(ordering), std::move(mistake)}};
}

}  // namespace stressmin
