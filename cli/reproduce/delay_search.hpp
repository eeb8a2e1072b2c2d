#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "trace/hash.hpp"

namespace stressmin {

/// One site at which a point's delay could stand.
struct DelayOption {
  std::size_t point = 0;
  std::uint32_t turns = 1;
  bool is_hold = false;
  std::uint32_t arrival = 0;   // at which the trace has it, from 0
  std::uint32_t arrivals = 0;  // that a run on real threads has had, or at least that
};

/// A sleep at the arrivals from `first` to just before `end`.
struct TimedDelay {
  static constexpr std::uint32_t kAll = INT32_MAX;

  std::size_t option = 0;
  std::chrono::microseconds length{};
  std::uint32_t first = 0;
  std::uint32_t end = 1;
};

using TimedDelays = std::vector<TimedDelay>;

/// Looks for delays with which a test nearly always fails. It begins with those that the trace
/// suggests, and then changes the best so far or draws new ones.
class DelaySearch {
 public:
  /// Makes one run, and returns whether it fails.
  using Trial = std::function<bool(const TimedDelays&)>;

  /// The options are sorted by their points, with the nearest site first. `units` are lengths for
  /// one turn, and the likeliest is first. If `may_be_endless`, a delay may come at all arrivals.
  DelaySearch(std::vector<DelayOption> options, std::vector<std::chrono::microseconds> units,
              bool may_be_endless, Trial trial);

  /// Returns nothing if the time runs out. Each call goes on from the last.
  std::optional<TimedDelays> next(std::chrono::steady_clock::time_point deadline);

  /// Returns how long one run may sleep in all.
  [[nodiscard]] std::chrono::microseconds total_of(const TimedDelays& delays) const;
  [[nodiscard]] std::uint32_t tries() const { return tries_; }
  /// Returns whether any run has failed.
  [[nodiscard]] bool has_seen_failure() const { return best_score_ > 0; }

 private:
  TimedDelays guess();
  TimedDelay delay_at(std::size_t point, std::chrono::microseconds unit, std::uint32_t manner,
                      std::uint32_t boldness);
  std::uint32_t score_of(const TimedDelays& delays);
  TimedDelays simplified(TimedDelays delays, std::chrono::steady_clock::time_point deadline);

  std::vector<DelayOption> options_;
  std::vector<std::chrono::microseconds> units_;
  bool may_be_endless_;
  Trial trial_;
  Random random_{1};
  std::uint32_t tries_ = 0;
  TimedDelays best_;
  std::uint32_t best_score_ = 0;
};

}  // namespace stressmin
