#include "explain/report/failure_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/report/wording.hpp"
#include "trace/names.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {
namespace {

std::string text_of(const Diagnosis& diagnosis) {
  using enum Fault;
  switch (diagnosis.fault) {
    case none: break;
    case use_of_destroyed_mutex: return "use of a mutex that was destroyed";
    case use_of_destroyed_condition: return "use of a condition variable that was destroyed";
    case foreign_mutex_unlock: return "unlock of a mutex that this thread does not hold";
    case wait_without_mutex: return "wait with a mutex that this thread does not hold";
    case destroy_own_mutex:
    case destroy_busy_mutex: return "destruction of a mutex that is locked or waited for";
    case init_busy_mutex: return "initialization of a mutex that is locked or waited for";
    case destroy_busy_condition:
      return "destruction of a condition variable that a thread waits on";
    case init_busy_condition:
      return "initialization of a condition variable that a thread waits on";
    case foreign_spin_unlock: return "unlock of a spin lock that this thread does not hold";
    case foreign_rwlock_unlock: return "unlock of a read-write lock that this thread does not hold";
    case init_busy_rwlock: return "initialization of a read-write lock that is waited for";
    case destroy_busy_rwlock:
      return "destruction of a read-write lock that is locked or waited for";
    case init_busy_semaphore: return "initialization of a semaphore that a thread waits for";
    case destroy_busy_semaphore: return "destruction of a semaphore that a thread waits for";
    case destroy_busy_barrier: return "destruction of a barrier that a thread waits at";
    case double_join: return "two threads join or detach the same thread";
    case exit_outside_monitor: return "exit from a monitor that this thread is not in";
    case wait_outside_monitor: return "wait on a condition from outside its monitor";
    case use_after_free: return "use after free";
    case use_after_return: return "use of a stack frame that has returned";
    case heap_overflow: return "heap overflow";
    case double_free: return "double free";
    case invalid_free: return "invalid free";
    case heap_corruption: return "heap corruption";
    case stack_overflow: return "stack overflow";
    case too_many_threads_started:
      return "the test starts more than 4 billion threads in one run; start fewer";
    case too_many_threads_alive:
      return fmt::format("the test has more than {} threads alive or unjoined at once; use fewer",
                         kMaxLiveThreads);
    case stack_too_large:
      return fmt::format("no stack of {} bytes could be mapped; ask for at most 255 MiB",
                         diagnosis.bytes.value_or(0));
    case no_room_for_thread:
      return "the system has no room for another thread; raise `ulimit -v` or -u";
    case too_long_for_exhaustive_search:
      return "a run is too long for an exhaustive search; use another --strategy";
    case mutex_shared_with_child:
      return "the test shares a mutex with another process, which stressmin cannot control; use a "
             "semaphore or a file lock there";
    case broken_invariant:
      return "stressmin's own state has become inconsistent; look for a wild write with "
             "AddressSanitizer, and if there is none, please report it";
  }
  return {};
}

/// Returns what a failure's message adds to its variety.
std::string details_of(const Diagnosis& diagnosis) {
  if (diagnosis.fault == Fault::heap_corruption)
    return ": the bytes before a freed block were overwritten";
  if (diagnosis.fault == Fault::invalid_free) return " of a pointer that no allocation returned";
  if (diagnosis.fault == Fault::destroy_own_mutex) return ": this thread still holds it";
  if (!diagnosis.bytes) return {};
  return fmt::format(" {} a block of {} bytes",
                     diagnosis.fault == Fault::heap_overflow ? "next to" : "of", *diagnosis.bytes);
}

std::string_view wording_of_wait(EventKind system_call) {
  switch (system_call) {
    case EventKind::receive: return "waits for a descriptor, to read from {}";
    case EventKind::send: return "waits for a descriptor, to write to {}";
    case EventKind::connect: return "waits to connect to {}";
    case EventKind::accept: return "waits for a connection on {}";
    case EventKind::file_lock: return "waits to lock {}";
    case EventKind::look_up: return "waits for the other end of {}";
    default: return "waits for a descriptor: {}";
  }
}

std::string shown_location(const Run& run, const Wrappers& wrappers, const std::string& location,
                           CallStackIndex stack, EventKind kind) {
  if (stack == kNone || location != location_of(run, stack)) return location;
  return location_of(run, wrappers.callers_of(run.call_stacks[stack], kind));
}

std::string describe_hang(const Run& run, const Failure& failure) {
  const Wrappers wrappers(run);
  constexpr std::size_t kMostNamed = 4;
  const std::vector<const Waiter*> chief = chief_waiters(failure);
  std::string text;
  for (std::size_t i = 0; i < std::min(chief.size(), kMostNamed); ++i) {
    text.append(i == 0 ? "" : "; ").append(thread_name(chief[i]->thread));
    if (!chief[i]->location.empty())
      text.append(" at ").append(shown_location(run, wrappers, chief[i]->location,
                                                chief[i]->call_stack, chief[i]->operation));
    text.append(" ").append(describe_wait(run, *chief[i]));
  }
  if (chief.size() > kMostNamed)
    text.append("; and ").append(std::to_string(chief.size() - kMostNamed)).append(" more");
  return text;
}

std::string describe_race(const Run& run, const Failure& failure) {
  const DetectorReport& race = failing_race_of(run);
  if (race.accesses.empty() || failure.mentions.empty()) return failure.message;
  const Mention& first = failure.mentions.front();
  const ObjectName* object =
      object_at(run, race.accesses.front().address, race.accesses.front().event);
  return "nothing orders " + thread_name(failure.thread) + "'s " + failure.message + " after " +
         thread_name(first.thread) + "'s " + first.what +
         (object == nullptr ? "" : " of " + object->name) + " (" +
         location_of(run, first.call_stack) + ")";
}

}  // namespace

void word_diagnosis(Outcome& outcome) {
  if (outcome.diagnosis.fault != Fault::none) outcome.problem = text_of(outcome.diagnosis);
  std::optional<Failure>& failure = outcome.run.failure;
  if (!failure || failure->diagnosis.fault == Fault::none) return;
  failure->variety = text_of(failure->diagnosis);
  failure->message = failure->variety + details_of(failure->diagnosis);
}

bool is_diagnosed_as(const Failure& failure, Fault fault) {
  return failure.variety == text_of({fault});
}

void complete_failure_message(Run& run) {
  if (!run.failure) return;
  Failure& failure = *run.failure;
  if (!failure.waiters.empty()) failure.message = describe_hang(run, failure);
  if (failure.kind == FailureKind::race) {
    failure.message = describe_race(run, failure);
    return;
  }
  for (const Mention& mention : failure.mentions) {
    failure.message += fmt::format(", {} by {}", mention.what, thread_name(mention.thread));
    const std::string location =
        mention.what == "allocated"
            ? allocation_site_of(run, mention.call_stack)
            : shown_location(run, Wrappers(run), location_of(run, mention.call_stack),
                             mention.call_stack, EventKind::free);
    if (!location.empty()) failure.message += " at " + location;
  }
}

EventKind failing_operation(const Run& run) {
  const Failure& failure = *run.failure;
  if (const std::vector<const Waiter*> chief = chief_waiters(failure); !chief.empty())
    return chief.front()->operation;
  const bool is_of_a_step =
      failure.kind == FailureKind::memory || failure.kind == FailureKind::misuse;
  return is_of_a_step && !run.events.empty() ? run.events.back().kind : EventKind::start;
}

std::string shown_location_of_failure(const Run& run) {
  const Failure& failure = *run.failure;
  return shown_location(run, Wrappers(run), failure.location, failure.call_stack,
                        failing_operation(run));
}

std::string describe_failure(const Run& run) {
  Failure shown = *run.failure;
  shown.location = shown_location_of_failure(run);
  return describe(shown);
}

std::string describe_wait(const Run& run, const Waiter& waiter) {
  if (waiter.spinning && run.failure && run.failure->is_endless_run())
    return "works with no end in sight";
  if (waiter.spinning) {
    return run.failure && run.failure->is_presumed ? "spins with no end in sight"
                                                   : "spins for ever";
  }
  if (waiter.operation == EventKind::pause) return "waits for a signal";
  if (waiter.operation == EventKind::wait_child) return "waits for a child process";
  if (is_system_call(waiter.operation)) {
    const ObjectName* object = object_at(run, waiter.address, run.events.size());
    if (object == nullptr) return "waits for a descriptor";
    return fmt::format(fmt::runtime(wording_of_wait(waiter.operation)), object->name);
  }
  if (waiter.operation == EventKind::wake) return "sleeps for ever";
  const std::string holder = waiter.holder == kNone           ? ""
                             : waiter.holder == waiter.thread ? "itself"
                                                              : thread_name(waiter.holder);
  if (waiter.operation == EventKind::join) return "waits to join " + holder;
  const ObjectName* object = object_at(run, waiter.address, run.events.size());
  return std::string(waiter.operation == EventKind::wait ? "waits on " : "waits for ")
      .append(object == nullptr ? "an unnamed object" : object->name)
      .append(holder.empty() ? "" : ", held by ")
      .append(holder);
}

}  // namespace stressmin
