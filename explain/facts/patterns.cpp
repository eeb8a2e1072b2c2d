#include "explain/facts/patterns.hpp"

#include <algorithm>

#include "replay/conflict.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Steps = std::vector<CriticalStep>;

bool overwrites(const CriticalStep& step) {
  return step.kind == EventKind::write || step.kind == EventKind::atomic_store;
}

bool changes(const Run& run, const CriticalStep& step) {
  return accesses_memory(step.kind) && !only_reads(step.kind) &&
         (!step.is_reached() || modifies_object(run.events[step.event]));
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
bool reads_again(const IndexedRun& indexed, const Steps& steps) {
  const CriticalStep& last = steps.back();
  const std::uint32_t again =
      indexed.use_before(steps.front().address, last.event, [&](const Event& event) {
        return event.thread == last.thread && event.address == steps.front().address &&
               only_reads(event.kind);
      });
  return again != kNone && again > steps[steps.size() - 2].event;
}

/// Returns whether another thread has followed what `first` has published, and has read what `last`
/// is still to write.
bool publishes_before_fill(const IndexedRun& indexed, const Steps& steps) {
  const Run& run = indexed.run();
  const CriticalStep& first = steps.front();
  const CriticalStep& last = steps.back();
  if (steps.size() != 4 || !is_atomic_access(first.kind) || !changes(run, first) ||
      !overwrites(last) || first.address == last.address)
    return false;
  const CriticalStep& look = steps[1];
  const CriticalStep& use = steps[2];
  return look.address == first.address && use.address == last.address && only_reads(use.kind) &&
         look.thread == use.thread &&
         (last.kind == EventKind::write || run.events[use.event].value == 0) &&
         indexed.locks_at(use.event).empty();
}

/// Returns whether the thread has used a block through a pointer that it had read before the block
/// was freed. No check of the heap notices that if the block has been allocated again.
bool follows_freed_pointer(const Run& run, const Steps& steps) {
  const Event& pointer = run.events[steps.front().event];
  if (steps.size() != 3 || steps[1].kind != EventKind::free || !only_reads(pointer.kind) ||
      pointer.size != sizeof(void*) || !steps.back().is_reached())
    return false;
  const Footprint block = footprint_of(run.events[steps[1].event]);
  return overlap(block, {pointer.value, 1}) && overlap(block, {steps.back().address, 1});
}

BugPattern pattern_of_order(const Run& run, const CriticalStep& early, const CriticalStep& late) {
  if (early.kind == EventKind::free && run.failure->kind == FailureKind::memory &&
      late.event + 1 == run.events.size() && late.kind != EventKind::free)
    return BugPattern::use_after_free;
  if (acts_on_condition(early.kind) && is_notify(early.kind) && wakes_nobody(run, early) &&
      late.kind == EventKind::wait && is_left_waiting(run, late.thread))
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

BugPattern pattern_of_atomic_region(const IndexedRun& indexed, const Steps& steps) {
  const Run& run = indexed.run();
  const CriticalStep& first = steps.front();
  const CriticalStep& last = steps.back();
  const CriticalStep& early_intruder = steps[1];
  const CriticalStep& late_intruder = steps[steps.size() - 2];
  const BugPattern order = pattern_of_order(run, late_intruder, last);
  if (order == BugPattern::use_after_free || order == BugPattern::lost_wake_up) return order;
  if (follows_freed_pointer(run, steps)) return BugPattern::use_after_free;
  if (publishes_before_fill(indexed, steps)) return BugPattern::publish_before_fill;

  const bool is_stale = only_reads(first.kind) &&
                        (changes(run, early_intruder) || early_intruder.kind == EventKind::free);
  if (!is_stale) return order;
  // A thread that goes on from there to its last wait has not seen what should keep it awake.
  const bool sleeps_on_it = is_left_waiting(run, last.thread) &&
                            indexed.own_after(indexed.next(first.event), ends_wait) == kNone &&
                            !reads_again(indexed, {first, early_intruder, {.thread = last.thread}});
  // A check that compares two variables has read them at different times, and has not acted.
  if (!sleeps_on_it && only_reads(last.kind) && last.address != first.address &&
      (run.failure->kind == FailureKind::assertion || !run.failure->waiters.empty()))
    return order;
  const bool is_one_variable = std::ranges::all_of(
      steps, [&](const CriticalStep& step) { return step.address == first.address; });
  if (is_one_variable && steps.size() == 4 && last.is_reached() && !overwrites(last) &&
      run.events[late_intruder.event].value == run.events[first.event].value)
    return BugPattern::aba;
  if (is_one_variable && overwrites(last) && !holds_no_quantity(run, first, last) &&
      !reads_again(indexed, steps))
    return BugPattern::lost_update;
  return sleeps_on_it ? BugPattern::lost_wake_up : BugPattern::check_then_act;
}

std::string_view class_of(std::string_view function) {
  function = without_lambda(function);
  const std::size_t colons = function.rfind("::");
  return function.substr(0, colons == std::string_view::npos ? 0 : colons);
}

/// That is mostly the test's.
std::string_view outermost_file(Frames frames) {
  std::string_view outermost;
  for (const SourceLine& frame : frames) outermost = frame.file.empty() ? outermost : frame.file;
  return outermost;
}

}  // namespace

CriticalOrdering ordering_of(const IndexedRun& failing, Steps steps) {
  const BugPattern pattern = steps.size() == 2
                                 ? pattern_of_order(failing.run(), steps.front(), steps.back())
                                 : pattern_of_atomic_region(failing, steps);
  return {std::move(steps), pattern};
}

bool restates_check(const IndexedRun& failing, const CriticalStep& step) {
  const Run& run = failing.run();
  const Failure& failure = *run.failure;
  if (!failure.waiters.empty() || failure.kind == FailureKind::memory ||
      failure.kind == FailureKind::misuse || !step.is_reached() || step.thread != failure.thread ||
      !(only_reads(step.kind) || step.kind == EventKind::atomic_update))
    return false;
  if (location_of(run, step.call_stack.source) == failure.location) return true;
  const bool is_in_checking_function =
      failure.call_stack != kNone && !step.call_stack.source.empty() &&
      !run.call_stacks[failure.call_stack].source.empty() &&
      run.call_stacks[failure.call_stack].source.front().function ==
          step.call_stack.source.front().function;
  return is_in_checking_function &&
         failing.own_after(failing.next(step.event), [](const Event& event) {
           return is_synchronization(event.kind);
         }) == kNone;
}

bool only_restates_check(const IndexedRun& failing, const CriticalOrdering& order) {
  return std::ranges::any_of(order.steps, [&](const CriticalStep& step) {
    return restates_check(failing, step) &&
           failing.own_before(failing.previous(step.event), [&](const Event& event) {
             return is_synchronization(event.kind) && has_object(event.kind) &&
                    failing.use_before(event.address, step.event, [&](const Event& other) {
                      return other.thread != event.thread;
                    }) != kNone;
           }) != kNone;
  });
}

bool is_bookkeeping(const IndexedRun& indexed, std::uint32_t event) {
  const ObjectName* object = object_at(indexed.run(), indexed[event].address, event);
  return accesses_memory(indexed[event].kind) && object != nullptr &&
         (object->name.ends_with(".vptr") ||
          object->name.find("{shared_ptr}") != std::string::npos);
}

std::string function_of(Frames frames) {
  const SourceLine* chief = chief_frame(frames);
  return chief == nullptr ? "" : chief->function;
}

bool is_inside(Frames frames, const std::string& function) {
  return std::ranges::count(frames, function, &SourceLine::function) > 0;
}

const SourceLine* method_beside(Frames frames, Frames model) {
  for (const SourceLine& theirs : model) {
    // The callers of a free function say no more of it than its file does, if that says anything.
    if (class_of(theirs.function).empty()) {
      if (std::ranges::count(frames, theirs.file, &SourceLine::file) > 0) break;
      continue;
    }
    if (theirs.file == outermost_file(model) && class_of(model.front().function).empty()) break;
    const auto found =
        std::ranges::find(frames, class_of(theirs.function),
                          [](const SourceLine& own) { return class_of(own.function); });
    if (found != frames.end()) return &*found;
  }
  return nullptr;
}

const SourceLine* frame_beside(Frames frames, Frames model) {
  if (const SourceLine* method = method_beside(frames, model)) return method;
  const std::string_view outermost = outermost_file(model);
  for (const SourceLine& theirs : model) {
    // Any two steps of a library have the test's file in common.
    if (theirs.file == outermost && model.front().file != outermost) break;
    const auto found = std::ranges::find(frames, theirs.file, &SourceLine::file);
    if (!theirs.file.empty() && found != frames.end()) return &*found;
  }
  return nullptr;
}

}  // namespace stressmin
