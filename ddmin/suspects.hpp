#pragma once

#include <vector>

#include "replay/executor.hpp"

namespace stressmin {

/// The places at which a thread may have to be held for the test to fail, the likeliest first.
class Suspects {
 public:
  struct Place {
    LocationId at;
    double weight = 0;
    Visits visits;  // under the default schedule
  };

  struct Stop {
    LocationId at;
    std::uint64_t step;
  };

  /// Learns from a run whose last choice is its point of no return. A thread that stood still then
  /// is likely to stand in the fault, and more so the later it was stopped.
  void learn_from(const Run& run);

  /// Returns the places. Their visits are counted in a run of `serial`, unless they are known.
  const std::vector<Place>& places(Executor& executor, Plan serial);

  /// Returns the last preemptions before the latest point of no return, in their order.
  [[nodiscard]] const std::vector<Stop>& ending() const { return ending_; }
  /// Returns how long after that point the run has failed.
  [[nodiscard]] std::uint64_t steps_to_failure() const { return steps_to_failure_; }

 private:
  std::vector<Stop> ending_;
  std::uint64_t steps_to_failure_ = 0;
  std::vector<Place> places_;
  std::uint64_t counted_ = 0;  // a hash of the test and the places that the visits are of
};

}  // namespace stressmin
