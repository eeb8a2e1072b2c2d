#include "explain/facts/region_mistakes.hpp"

#include <algorithm>

#include "explain/facts/facts.hpp"
#include "explain/facts/locks.hpp"
#include "explain/facts/patterns.hpp"
#include "explain/facts/waits.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

/// Returns the mistake, in the innermost function that both steps are in.
std::optional<Mistake> mistake_around(Mistake::Kind kind, CriticalStep first, CriticalStep second) {
  const std::optional<CommonFrame> common =
      common_frame(first.call_stack.source, second.call_stack.source);
  if (!common) return std::nullopt;
  std::string function = first.call_stack.source[common->in_first].function;
  return Mistake{kind, {std::move(first), std::move(second)}, std::move(function)};
}

std::optional<Mistake> no_last_look(const IndexedRun& failing, const CriticalOrdering& ordering) {
  const CriticalStep& check = ordering.steps.front();
  const Waiter* waiter = waiter_of(failing.run(), check.thread);
  if (ordering.pattern != BugPattern::lost_wake_up || !only_reads(check.kind) || waiter == nullptr)
    return std::nullopt;
  return mistake_around(Mistake::Kind::no_last_look, check, wait_of(failing, *waiter).step);
}

/// A thread that looks again is ready for a change. What is wrong may then be how it deals with it.
std::optional<Mistake> other_path(const IndexedRun& failing, const IndexedRun& passing,
                                  const CriticalOrdering& ordering) {
  const CriticalStep& look = ordering.steps.back();
  const bool looks_again = only_reads(look.kind) && look.address == ordering.steps.front().address;
  if (!look.is_reached() || passing.size() == 0 ||
      !(looks_again || ends_in_failed_attempt(failing, ordering)))
    return std::nullopt;
  std::uint32_t steps = 0;
  const std::uint32_t departure =
      failing.own_after(failing.next(look.event), [&](const Event& event) {
        return ++steps > kStepsLookedAt ||
               (has_object(event.kind) && !is_lock_traffic(event.kind) &&
                std::ranges::count(passing.run().call_stacks, stack_hash_of(failing.run(), event),
                                   &CallStack::stack_hash) == 0);
      });
  if (departure == kNone || steps > kStepsLookedAt) return std::nullopt;
  // A path that leads straight to the failure is only how that shows.
  const auto goes_on = [](const Event& event) {
    return takes_lock(event.kind) || event.kind == EventKind::atomic_update;
  };
  if (failing.run().failure->thread == look.thread &&
      failing.own_after(departure, goes_on) == kNone)
    return std::nullopt;
  return mistake_around(Mistake::Kind::other_path, look, failing.step(departure));
}

}  // namespace

std::optional<Mistake> mistake_in(const IndexedRun& failing, const IndexedRun& passing,
                                  const CriticalOrdering& ordering) {
  std::optional<Mistake> of_locking = mistake_of_locking(failing, ordering);
  if (of_locking && of_locking->kind != Mistake::Kind::lock_let_go) return of_locking;
  if (std::optional<Mistake> mistake = other_path(failing, passing, ordering)) return mistake;
  return of_locking ? of_locking : no_last_look(failing, ordering);
}

bool ends_in_failed_attempt(const IndexedRun& failing, const CriticalOrdering& ordering) {
  const CriticalStep& last = ordering.steps.back();
  return last.is_reached() && last.kind == EventKind::atomic_update &&
         (failing[last.event].flags & kFailed) != 0;
}

const Waiter* waiter_of(const Run& failing, ThreadIndex thread) {
  const std::vector<Waiter>& waiters = failing.failure->waiters;
  const auto found = std::ranges::find(waiters, thread, &Waiter::thread);
  return found == waiters.end() || found->operation == EventKind::join ? nullptr : &*found;
}

}  // namespace stressmin
