#pragma once

#include <cstdint>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// A step that a report points out.
struct MarkedStep : CriticalStep {
  bool shows_library =
      false;  // The bug is inside the standard library, whose lines therefore matter.
};

/// Returns the steps of the cause, or the two accesses of a race. They are in the order of the run,
/// with those that it has ended without last.
std::vector<MarkedStep> critical_steps(const Trace& trace);

/// Returns the same steps in the cause's passing run, as far as that has them.
std::vector<MarkedStep> critical_steps_of_passing_run(const Cause& cause);

/// Returns the events among the critical steps.
std::vector<std::uint32_t> critical_events(const Trace& trace);

}  // namespace stressmin
