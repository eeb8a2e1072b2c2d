#pragma once

#include <algorithm>
#include <cstdint>

#include "replay/testbed/process_sharing.hpp"

namespace stressmin {

/// Estimates what runs cost. It counts in events and not in time, so that a bounded search makes
/// the same runs on any machine.
class RunCosts {
 public:
  explicit RunCosts(const ProcessSharing& processes) : processes_(processes) {}

  static std::uint64_t overhead_of_a_start(bool reuses_processes) {
    return reuses_processes ? 200 : 8'000;
  }

  /// Returns what a run costs apart from its events.
  [[nodiscard]] std::uint64_t overhead_of_a_run() const {
    return std::max(overhead_of_a_start(processes_.reuses_processes()), work_outside_ / 2) +
           silent_steps_ / kSilentStepsPerEvent;
  }

  /// From now on that includes what this run has spent on silent steps and outside the engine.
  void calibrate(const Outcome& usual) {
    silent_steps_ = usual.silent_steps;
    work_outside_ = usual.work_outside;
  }

  /// Returns how many runs of this length a bounded search may make. `effort` 1 costs about a
  /// millisecond.
  [[nodiscard]] std::uint64_t affordable_runs(std::uint64_t events, std::uint64_t effort) const {
    constexpr std::uint64_t kStepsPerEffort = 50'000;
    return 1 + effort * kStepsPerEffort / (events + overhead_of_a_run());
  }

 private:
  const ProcessSharing& processes_;
  std::uint64_t silent_steps_ = 0;
  std::uint64_t work_outside_ = 0;
};

}  // namespace stressmin
