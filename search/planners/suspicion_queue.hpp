#pragma once

#include <array>

#include "search/planners/planner.hpp"

namespace stressmin {

/// The part of `auto` that drives each race and each other suspicion of the detectors into its
/// order as soon as it is known, at every occurrence, at the first and at the last.
class SuspicionQueue {
 public:
  explicit SuspicionQueue(const SearchState& state) : state_(state) {}

  /// Returns whether it has taken this run. It leaves every other one to the rest of the search,
  /// since a large program may have hundreds of suspicions.
  bool plan_run(RunRequest& request) {
    const std::vector<Ordering>& suspicions = state_.suspicions();
    if (offers_++ % 2 == 1) return false;
    for (std::size_t round = 0; round < kRounds.size(); ++round) {
      if (done_[round] == suspicions.size()) continue;
      request.strategy =
          strategy::Sampled{Sampler::random, {suspicions[done_[round]++]}, kRounds[round]};
      request.author = "hold";
      return true;
    }
    return false;
  }

 private:
  static constexpr std::array kRounds = {Occurrence::every, Occurrence::first, Occurrence::last};

  const SearchState& state_;
  std::array<std::size_t, kRounds.size()> done_{};  // how many suspicions have had each round
  std::uint64_t offers_ = 0;
};

}  // namespace stressmin
