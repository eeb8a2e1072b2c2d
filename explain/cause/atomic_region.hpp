#pragma once

#include <optional>

#include "explain/cause/hypothesis.hpp"

namespace stressmin {

/// How far an interruption of a thread can be moved with the run still failing.
struct AtomicRegion {
  ThreadIndex thread = kNone;
  std::uint32_t taken_over_at = 0;  // The others' steps are the events from this one
  std::uint32_t resumed_at = 0;     // to just before this one, or to the end of the run.

  /// The run passes if the others come before this step of the thread. It is kNone if there is no
  /// such step, and absent in a long run, where it is not looked for.
  std::optional<std::uint32_t> opening;

  /// It passes too if the thread takes this step before the others.
  std::shared_ptr<Run> passing;
  std::uint32_t closing = 0;                 // in `passing`
  std::uint32_t closing_in_failing = kNone;  // if the failing run gets that far
};

/// Slides the first few interruptions of the failing run earlier and later until the test passes.
std::vector<AtomicRegion> find_atomic_region(const Investigation& investigation);

}  // namespace stressmin
