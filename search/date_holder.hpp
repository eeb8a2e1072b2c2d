#pragma once

#include <algorithm>
#include <cstdint>

namespace stressmin {

/// Each run has a date of its own, since a test may seed a generator with it. But test frameworks
/// read the date before they call a fixture, and a checkpoint after that suits only one date. So
/// where the set-up costs far more than the rest, many runs in a row get the same.
class DateHolder {
 public:
  void note_cost_of_set_up(std::uint64_t steps) { cost_ = steps; }

  /// Returns the Scenario::date_seed for the run with this number.
  std::uint64_t date_seed_for(std::uint64_t number, std::uint64_t seed,
                              std::uint64_t cost_of_a_run) {
    constexpr std::uint64_t kShareOfSetUps = 8;
    constexpr std::uint64_t kFewestRuns = 8;
    const std::uint64_t runs = kShareOfSetUps * cost_ / cost_of_a_run;
    if (runs < kFewestRuns) return 0;
    if (number >= held_until_) {
      held_until_ = number + std::clamp(number, kFewestRuns, runs);
      date_seed_ = seed | 1;
    }
    return date_seed_;
  }

 private:
  std::uint64_t cost_ = 0;
  std::uint64_t date_seed_ = 0;
  std::uint64_t held_until_ = 0;
};

}  // namespace stressmin
