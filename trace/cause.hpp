#pragma once

#include <cstdint>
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
};

inline constexpr BugPattern kLastBugPattern = BugPattern::weak_memory;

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
};

/// Why a run fails.
struct Cause {
  /// What a search has shown in which the orderings were forbidden. Trace files store these
  /// numbers.
  enum class Check : std::uint8_t { none, failure_remains, failure_is_gone };

  /// The failure needs each of these. There is at least one.
  std::vector<CriticalOrdering> orderings;
  Check check = Check::none;
  std::uint64_t runs = 0;  // in which the failure did not come, for the ordering with the fewest

  /// If the failure is gone, these are further ways to it, which the search has forbidden too.
  /// Otherwise they are the other candidates. Only their places mean anything.
  std::vector<CriticalOrdering> others;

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

/// Gives each reached step of the cause its twin.
void find_twins(Cause& cause, const Run& failing);

}  // namespace stressmin
