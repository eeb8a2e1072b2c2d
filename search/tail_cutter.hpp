#pragma once

#include <algorithm>
#include <cstdint>

#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// A test may spend nearly all of its time after its threads are joined and checked, as when it
/// destroys a large fixture. Most failures have shown by then, but an exit status has not. So half
/// of the work goes to runs that are cut there, and the other half to whole ones.
///
/// Runs of one kind come in a row, since whole runs write many more pages.
class TailCutter {
 public:
  void note(const feedback::LongTail& tail) {
    cost_of_tail_ = tail.silent_steps / kSilentStepsPerEvent;
    threads_ = std::max(threads_, tail.threads);
  }

  /// Returns the Plan::cuts_tail_after of the next run, which costs so much without its tail.
  std::uint32_t next(std::uint64_t cost) {
    if (threads_ == 0) return kNone;
    const std::uint64_t own = cuts_ ? cost_of_cut_runs_ : cost_of_whole_runs_;
    const std::uint64_t other = cuts_ ? cost_of_whole_runs_ : cost_of_cut_runs_;
    if (own > other + other / 4 + kFewestWholeRuns * cost_of_tail_) cuts_ = !cuts_;
    if (cuts_) {
      cost_of_cut_runs_ += cost;
      return threads_;
    }
    cost_of_whole_runs_ += cost + cost_of_tail_;
    return kNone;
  }

 private:
  static constexpr std::uint64_t kFewestWholeRuns = 16;

  std::uint32_t threads_ = 0;  // A test may have several phases, and only the last has a tail.
  std::uint64_t cost_of_tail_ = 0;
  std::uint64_t cost_of_cut_runs_ = 0;
  std::uint64_t cost_of_whole_runs_ = 0;
  bool cuts_ = false;
};

}  // namespace stressmin
