#pragma once

#include <chrono>

#include "monitor/engine/clock.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Adds up the stall of a run. There is one sum for all threads, so that no number of short stalls
/// can make a generous timeout expire.
class StallMeter {
 public:
  [[nodiscard]] const Stall& total() const { return total_; }

  /// Returns what the stall would be if it went on for so long again. Each earlier wait has ended a
  /// little after its deadline.
  [[nodiscard]] std::chrono::nanoseconds length_with(std::chrono::nanoseconds more) const {
    return total_.length + (total_.thread == kNone ? Instant() : Clock::kTimerSlack) + more;
  }

  /// `thread` is held while the clock moves on by so much, to a deadline that ends at this step.
  void add(std::chrono::nanoseconds length, ThreadIndex thread, std::uint64_t step) {
    total_.length = length_with(length);
    if (length <= longest_) return;
    longest_ = length;
    total_.thread = thread;
    total_.step = step;
  }

 private:
  Stall total_;
  std::chrono::nanoseconds longest_{};
};

}  // namespace stressmin
