// What can be said of an ordering from the events alone.

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "explain/cause/hypothesis.hpp"
#include "replay/conflict.hpp"
#include "trace/frames.hpp"
#include "trace/locks.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Steps = std::vector<CriticalStep>;

bool overwrites(const CriticalStep& step) {
  return step.kind == EventKind::write || step.kind == EventKind::atomic_store;
}

bool changes_variable(const Run& run, const CriticalStep& step) {
  return accesses_memory(step.kind) && !only_reads(step.kind) &&
         (!step.is_reached() || modifies_object(run.events[step.event]));
}

bool is_notify(EventKind kind) {
  return kind == EventKind::notify || kind == EventKind::notify_all;
}

bool is_left_waiting(const Run& run, ThreadIndex thread) {
  return std::ranges::any_of(run.failure->waiters, [&](const Waiter& waiter) {
    return waiter.thread == thread && !waiter.spinning && waiter.operation != EventKind::join &&
           !takes_lock(waiter.operation);
  });
}

/// Returns whether the read has found nothing where `write` is the first to put something.
bool precedes_initialization(const Run& run, const CriticalStep& read, const CriticalStep& write) {
  if (!only_reads(read.kind) || !overwrites(write) || read.address != write.address ||
      !run.failure->waiters.empty() || !run.is_whole() || run.events[read.event].value != 0)
    return false;
  // It may have been cleared before the reader was started.
  bool has_reader = read.thread == kMainThread;
  for (const Event& event :
       std::span(run.events).first(std::min<std::size_t>(write.event, run.events.size()))) {
    has_reader |= event.kind == EventKind::spawn && event.value == read.thread;
    const bool clears = overwrites({.kind = event.kind}) && event.value == 0 &&
                        (!has_reader || event.thread == read.thread);
    if (event.address == read.address && accesses_memory(event.kind) && !clears &&
        (event.thread == write.thread || modifies_object(event)))
      return false;
  }
  return true;
}

bool wakes_nobody(const Run& run, const CriticalStep& notify) {
  return run.events[notify.event].value == (notify.kind == EventKind::notify ? kNone : 0);
}

/// Returns whether the thread has read the variable anew after the others' steps.
bool reads_again(const Run& run, const Steps& steps) {
  const CriticalStep& last = steps.back();
  const std::uint32_t again = last_before(
      run, last.is_reached() ? last.event : static_cast<std::uint32_t>(run.events.size()),
      [&](const Event& event) {
        return event.thread == last.thread && event.address == steps.front().address &&
               only_reads(event.kind);
      });
  return again != kNone && again > steps[steps.size() - 2].event;
}

BugPattern pattern_of_order(const Run& run, const CriticalStep& early, const CriticalStep& late) {
  if (early.kind == EventKind::free && run.failure->kind == FailureKind::memory &&
      late.event + 1 == run.events.size() && late.kind != EventKind::free)
    return BugPattern::use_after_free;
  if (is_notify(early.kind) && wakes_nobody(run, early) && late.kind == EventKind::wait &&
      is_left_waiting(run, late.thread))
    return BugPattern::lost_wake_up;
  return precedes_initialization(run, early, late) ? BugPattern::use_before_initialization
                                                   : BugPattern::none;
}

/// A flag or a pointer that is set twice loses no update. Something is done twice instead.
bool holds_no_quantity(const Run& run, const CriticalStep& read, const CriticalStep& write) {
  const auto is_pointer = [&](const CriticalStep& step) {
    return step.is_reached() && run.events[step.event].size == sizeof(void*) &&
           object_at(run, run.events[step.event].value, step.event) != nullptr;
  };
  const Event& seen = run.events[read.event];
  return seen.size == 1 || (seen.value == 0 && is_pointer(write)) ||
         (is_pointer(read) && write.is_reached() && run.events[write.event].value == 0);
}

BugPattern pattern_of_atomic_region(const Run& run, const Steps& steps) {
  const CriticalStep& first = steps.front();
  const CriticalStep& last = steps.back();
  const CriticalStep& early_intruder = steps[1];
  const CriticalStep& late_intruder = steps[steps.size() - 2];
  const BugPattern order = pattern_of_order(run, late_intruder, last);
  if (order == BugPattern::use_after_free || order == BugPattern::lost_wake_up) return order;

  const bool is_stale = only_reads(first.kind) && (changes_variable(run, early_intruder) ||
                                                   early_intruder.kind == EventKind::free);
  if (!is_stale || (overwrites(last) && last.address == first.address && reads_again(run, steps)))
    return order;
  // A check that compares two variables has read them at different times, and has not acted.
  if (only_reads(last.kind) && last.address != first.address &&
      (run.failure->kind == FailureKind::assertion || !run.failure->waiters.empty()))
    return order;
  const bool is_one_variable = std::ranges::all_of(
      steps, [&](const CriticalStep& step) { return step.address == first.address; });
  if (is_one_variable && steps.size() == 4 && last.is_reached() && !overwrites(last) &&
      run.events[late_intruder.event].value == run.events[first.event].value)
    return BugPattern::aba;
  if (is_one_variable && overwrites(last) && !holds_no_quantity(run, first, last))
    return BugPattern::lost_update;
  return last.kind == EventKind::wait && is_left_waiting(run, last.thread)
             ? BugPattern::lost_wake_up
             : BugPattern::check_then_act;
}

/// Returns whether the step is the test's own look at the result that it has then found wrong.
bool restates_check(const Run& run, const CriticalStep& step) {
  const Failure& failure = *run.failure;
  if (!failure.waiters.empty() || failure.kind == FailureKind::memory || !step.is_reached() ||
      step.thread != failure.thread || !only_reads(step.kind))
    return false;
  if (location_of(run, step.call_stack.source) == failure.location) return true;
  const bool is_in_checking_function =
      failure.call_stack != kNone && !step.call_stack.source.empty() &&
      !run.call_stacks[failure.call_stack].source.empty() &&
      run.call_stacks[failure.call_stack].source.front().function ==
          step.call_stack.source.front().function;
  return is_in_checking_function && std::none_of(run.events.begin() + step.event + 1,
                                                 run.events.end(), [&](const Event& event) {
                                                   return event.thread == step.thread &&
                                                          is_synchronization(event.kind);
                                                 });
}

/// Returns whether the run has a step at the place of `late` whose object was last used at the
/// place of `early`, by another thread.
bool has_order(const Run& run, const CriticalStep& early, const CriticalStep& late) {
  std::unordered_map<std::uint64_t, ThreadIndex> early_users;
  const auto is_at = [&](const Event& event, const CriticalStep& step) {
    return event.kind == step.kind && stack_hash_of(run, event) == step.call_stack.stack_hash;
  };
  for (const Event& event : run.events) {
    const auto user = early_users.find(event.address);
    if (user != early_users.end() && user->second != event.thread && is_at(event, late))
      return true;
    if (is_at(event, early)) {
      early_users[event.address] = event.thread;
    } else if (user != early_users.end() && modifies_object(event)) {
      early_users.erase(user);
    }
  }
  return false;
}

}  // namespace

BugPattern pattern_of(const Run& failing, const Steps& steps) {
  return steps.size() == 2 ? pattern_of_order(failing, steps.front(), steps.back())
                           : pattern_of_atomic_region(failing, steps);
}

Hypothesis::Rank rank_of_order(const Investigation& investigation,
                               const CriticalOrdering& ordering) {
  const CriticalStep& early = ordering.steps.front();
  const CriticalStep& late = ordering.steps.back();
  if (ordering.pattern == BugPattern::use_after_free) return Hypothesis::Rank::known_pattern;
  if (restates_check(investigation.failing, early) || restates_check(investigation.failing, late))
    return Hypothesis::Rank::restates_check;
  return has_order(investigation.passing, early, late) ? Hypothesis::Rank::common_order
                                                       : Hypothesis::Rank::rare_order;
}

std::uint32_t distance_from_failure(const Run& failing, const CriticalOrdering& ordering) {
  const auto last = std::find_if(ordering.steps.rbegin(), ordering.steps.rend(),
                                 std::mem_fn(&CriticalStep::is_reached));
  return static_cast<std::uint32_t>(failing.events.size()) - last->event;
}

bool conflict_in_data(const Event& a, const Event& b) {
  const bool both_wait = a.kind == EventKind::wait && b.kind == EventKind::wait;
  const bool both_notify = is_notify(a.kind) && is_notify(b.kind);
  return conflict(a, b) && !(is_lock_traffic(a.kind) && is_lock_traffic(b.kind)) && !both_wait &&
         !both_notify;
}

std::uint32_t approach_to(const Run& run, std::uint32_t event, std::uint32_t later) {
  const ThreadIndex thread = run.events[event].thread;
  const auto begin = run.events.begin() + event;
  const auto end = later == kNone ? run.events.end() : run.events.begin() + later + 1;
  for (const std::uint32_t lock : locks_held(run, thread, event)) {
    const auto needs_it = [&](const Event& other) {
      return other.thread != thread && other.address == run.events[lock].address &&
             is_lock_traffic(other.kind);
    };
    if (later == kNone || std::any_of(begin, end, needs_it)) return lock;
  }
  return event;
}

}  // namespace stressmin
