#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// The well-known shapes of concurrency bugs. Trace files store these numbers.
enum class BugPattern : std::uint8_t {
  none,
  lost_update,
  check_then_act,
  lost_wake_up,
  use_after_free,
  use_before_initialization,
  aba,
  lock_order_cycle,
  spurious_step,
  weak_memory,
  publish_before_fill,
};

inline constexpr BugPattern kLastBugPattern = BugPattern::publish_before_fill;

/// One step of a cause. It describes itself, because the failing run may have ended without it.
struct CriticalStep {
  [[nodiscard]] bool is_reached() const { return event != kNone; }

  std::uint32_t event = kNone;  // an index into the failing run's events
  std::uint32_t twin = kNone;   // the same step in Cause::passing, if it is there
  ThreadIndex thread = kNone;   // of the failing run, unless that has not started it
  EventKind kind = EventKind::read;
  std::uint64_t address = 0;
  std::string object;
  CallStack call_stack;
};

/// Steps in the order that makes a test fail.
///
/// Two steps are an *order violation*: the first comes too early. More are an *atomicity
/// violation*: the first and the last are one thread's, and those of other threads fall between
/// them. A lock-order cycle has the lock that each of its threads holds, and then the locks that
/// they want. A spurious step stands alone. A weak choice comes after the store that it has missed,
/// if that is known.
struct CriticalOrdering {
  [[nodiscard]] bool is_atomicity_violation() const {
    return steps.size() > 2 && pattern != BugPattern::lock_order_cycle;
  }

  std::vector<CriticalStep> steps;
  BugPattern pattern = BugPattern::none;
};

/// What is wrong or missing in the code, as far as the events of the failing run show it.
struct Mistake {
  /// Trace files store these numbers. Each comment lists the steps.
  enum class Kind : std::uint8_t {
    missing_lock,     // an access without the lock, and one with it
    shared_lock,      // a write under the shared lock, and an access that it meets
    no_lock,          // two accesses that nothing orders
    lock_let_go,      // the check, the unlock, and the act
    no_second_look,   // the wait, and the read before it
    no_last_look,     // the last read of what has then changed, and the wait
    missing_notify,   // the change, and the wait
    early_notify,     // the change, the wait, and the notify before the change
    taken_wake_up,    // the notify, the wait that goes on, and the one that ends
    wait_under_lock,  // the lock, the wait, and another thread's wait for the lock
    lock_kept,        // the taking of a lock or a permit, and the wait for it
    mutual_spin,      // the poll of each of two threads
    still_set,        // a step that finds a passing state, and the write that has set it
    other_path,  // a step that notices a change, and the first that a passing run does not take
    /// These blame nobody. They are the facts of a failure for which nothing more is known.
    last_write,  // the write, and the read of a failing or waiting thread that has seen it
    no_write,    // the last step of such a thread
  };

  static constexpr Kind kLastKind = Kind::no_write;

  [[nodiscard]] static constexpr std::size_t steps_of(Kind kind) {
    using enum Kind;
    if (kind == no_write) return 1;
    return kind == lock_let_go || kind == early_notify || kind == taken_wake_up ||
                   kind == wait_under_lock
               ? 3
               : 2;
  }

  Kind kind = Kind::no_write;
  std::vector<CriticalStep> steps;
  /// Where it has to be mended: a function on the stack of the first step, and perhaps its caller.
  /// Or a function that it calls, which has let the lock go or has not passed the notify on.
  std::string function;
  std::string caller;
  std::string callee;
  std::string lock;                  // the name of the one that is missing, shared or let go
  std::string other_lock;            // that is held in its place, if any
  std::uint32_t guarded_places = 0;  // the other lines at which that guards the same memory
};

/// A change to one line that forbids a failure of weak memory.
struct OrderChange {
  /// Trace files store these numbers.
  enum class Kind : std::uint8_t { order, failure_order, fence_before };

  Kind kind = Kind::order;
  EventKind operation = EventKind::atomic_load;
  std::string object;
  std::string location;
  std::string function;
  MemoryOrder from = MemoryOrder::relaxed;  // of the operation
  MemoryOrder to = MemoryOrder::seq_cst;    // of that, or of the new fence
  bool is_for_several = false;              // The line may have more than one such operation.
  /// For a fence, this is the line of the thread's last store before it, if that is in another
  /// function.
  std::string store_location;
  std::string store_function;
};

/// A controlled experiment: one search with a mistake mended, in which the failure has never come,
/// and the same search of the test as it is.
struct Comparison {
  std::uint64_t runs = 0;
  std::uint64_t control_runs = 0;  // This is 0 in a trace from before there was a control.
  std::uint64_t control_failures = 0;
};

/// Why a run fails. It has a mistake, an ordering, or both.
struct Cause {
  /// What a search has shown in which it was mended. Trace files store these numbers.
  enum class Check : std::uint8_t { none, failure_remains, failure_is_gone };

  std::optional<Mistake> mistake;
  /// The failure needs each of these. Only weak memory, or a trace of format 3, has several.
  std::vector<CriticalOrdering> orderings;
  Check check = Check::none;
  Comparison comparison;

  /// A run that is close to the failing one, but passes. It may have no events.
  Run passing;

  /// These are for weak memory, where the check is a search with the fix in place.
  MemoryModel memory = MemoryModel::sc;
  std::vector<OrderChange> fix;
};

/// Describes an event of an annotated run.
CriticalStep step_at(const Run& run, std::uint32_t event);

/// Describes an event of `passing` that `failing` has ended without. Both are annotated.
CriticalStep unreached_step(const Run& failing, const Run& passing, std::uint32_t event);

/// Describes the step that a thread of a hang waits to take.
CriticalStep step_of(const Run& run, const Waiter& waiter);

/// Returns the steps of the orderings, and then those of the mistake. One may come twice.
std::vector<const CriticalStep*> steps_of(const Cause& cause);

/// Gives each step of the cause its twin.
void find_twins(Cause& cause, const Run& failing);

}  // namespace stressmin
