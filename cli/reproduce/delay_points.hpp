#pragma once

#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// A moment of a minimized run at which a thread takes over, and so has to be late on real threads.
struct DelayPoint {
  /// A line at which it may wait for that.
  struct Line {
    SourceLine source;
    bool is_inside = false;      // The wait belongs after a read of the line, and not before it.
    std::string hint;            // the name of the variable that the step is on
    std::uint32_t arrivals = 0;  // that all threads have had at the step before
  };

  std::vector<Line> lines;  // the nearest first
  std::uint32_t turns = 1;  // of other threads, since it has last run
  bool is_hold = false;     // It could have gone on. Any other may be late enough as it is.
};

/// Returns the points of the run's holds and of its cause, in their order.
std::vector<DelayPoint> delay_points_of(const Trace& trace);

}  // namespace stressmin
