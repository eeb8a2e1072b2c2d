#pragma once

// What the events of a failing run say of its cause. Nothing here makes a run. Each source of facts
// is in a file of its own, and needs an annotated run.

#include <memory>
#include <optional>
#include <vector>

#include "explain/facts/indexed_run.hpp"

namespace stressmin {

/// Something that has happened in the failing run, and that may be its cause.
struct Finding {
  /// A harmless ordering is often necessary too, if the harmful one cannot happen without it. So
  /// the findings that are seldom harmless come first.
  enum class Rank : std::uint8_t {
    certain,         // a cycle of locks, a spurious step, or a store that undoes another's update
    guarded_memory,  // an access without the lock that others hold
    race,            // one that no lock guards
    lost_notify,     // one that its function never makes, that comes too early, or that is taken
    known_pattern,   // of a bug, across an interruption
    atomic_region,   // any other steps that an interruption must separate
    skipped_notify,  // in a function that notifies at other times
    wider_region,    // with a first or a last step further out, or with edges that are not known
    rare_order,      // two steps that are in the other order in a passing run
    restates_check,  // one of its steps is the failed check's own look at the result
  };

  Rank rank = Rank::atomic_region;
  std::uint32_t distance = 0;  // Within a rank, the lowest comes first.
  CriticalOrdering ordering;   // It has no steps if the mistake says all.
  std::optional<Mistake> mistake;
  std::uint32_t interruption = kNone;  // the event that takes over, if it comes from a region
};

using Findings = std::vector<Finding>;

/// A time when a thread was in the middle of something, and others ran.
struct AtomicRegion {
  ThreadIndex thread = kNone;
  std::uint32_t taken_over_at = 0;  // The others' steps are the events from this one
  std::uint32_t resumed_at = 0;     // to just before this one, or to the end of the run.

  /// These are its edges, where experiments have found them (cause/edges.hpp).
  struct Edges {
    /// The run passes if the others come before this step of the thread. It may be kNone.
    std::uint32_t opening = kNone;
    /// It passes too if the thread takes this step before the others.
    std::uint32_t closing = kNone;
    /// If the failing run ends before that step, it is one of this run, which is annotated.
    std::shared_ptr<const Run> onward;
  };
  std::optional<Edges> edges;
};

/// So many of a thread's steps are looked at on each side of an interruption, or before a wait.
inline constexpr std::uint32_t kStepsLookedAt = 400;

/// Returns the region of the thread that is left just before this event.
AtomicRegion region_at(const IndexedRun& failing, std::uint32_t taken_over_at);

/// Returns the steps of the thread that the others have come between, and their mistake if the run
/// shows one. The passing run may have no events, here and below.
Findings in_region(const IndexedRun& failing, const IndexedRun& passing,
                   const AtomicRegion& region);

/// Does the same for the latest interruptions of the run, without their edges.
Findings in_interruptions(const IndexedRun& failing, const IndexedRun& passing);

/// Returns what is missing from the two accesses, if the failure is a data race.
Findings in_failing_race(const IndexedRun& failing);

/// Returns what a thread has freed or destroyed while the failing one was still to use it.
Findings in_lifetimes(const IndexedRun& failing);

/// Returns the notifies that were missing, early, or taken by another waiter.
Findings in_notifies(const IndexedRun& failing, const IndexedRun& passing);

/// Returns a spurious step, and the waits after which a thread has not tested its condition again.
Findings in_wake_ups(const IndexedRun& failing);

/// Returns the threads of a hang that wait for each other, or for a lock that is never let go.
Findings in_cycles(const IndexedRun& failing);

/// Returns the signals that have come at a bad moment.
Findings in_signals(const IndexedRun& failing);

/// Returns the conflicts that the failure has its data from, each as an order of two steps.
Findings in_orders(const IndexedRun& failing, const IndexedRun& passing);

/// Returns what the failing or waiting thread has seen last. Every failure has this.
Mistake last_seen(const IndexedRun& failing);

}  // namespace stressmin
