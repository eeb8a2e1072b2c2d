#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "replay/choice.hpp"
#include "replay/plan/schedule.hpp"

namespace stressmin {

/// Draws the weak choices of one run.
///
/// A failure mostly needs stale values at one or two places and fresh ones at all others, as when a
/// flag is seen and its data is not. So a run takes a random subset of the places, and makes weak
/// choices only there. If the hints have places, it mostly takes those.
///
/// It has a generator of its own, so that a run's other choices do not depend on its memory model.
class WeakSampler {
 public:
  explicit WeakSampler(const Schedule& schedule)
      : random_(~schedule.seed),
        known_(schedule.hints.weak_places),
        most_(schedule.hints.most_weak_choices) {}

  std::uint32_t draw(const OpenChoice& choice) {
    if (salt_ == 0) draw_policy();
    const bool is_chosen =
        keeps_to_known_
            ? std::ranges::count(known_, choice.place) > 0
            : scale(mix(salt_, static_cast<std::uint64_t>(choice.place)), odds_of_a_place_) == 0;
    if (left_ == 0 || !is_chosen || !random_.one_in(odds_)) return 0;
    --left_;
    const std::uint32_t oldest = choice.options - 1;
    return random_.one_in(3) ? oldest : random_.one_in(2) ? 1 : 1 + random_.below(oldest);
  }

 private:
  void draw_policy() {
    constexpr auto kOddsOfAPlace = std::to_array<std::uint32_t>({1, 2, 2, 3, 4, 8});
    constexpr auto kOdds = std::to_array<std::uint32_t>({1, 1, 2, 2, 4, 16});
    constexpr auto kBudgets = std::to_array<std::uint32_t>({1, 2, 4, 64, 64, 1024});
    salt_ = random_.bits() | 1;
    odds_of_a_place_ = random_.any_of(kOddsOfAPlace);
    odds_ = random_.any_of(kOdds);
    left_ = most_ == 0          ? random_.any_of(kBudgets)
            : random_.one_in(2) ? most_
                                : 1 + random_.below(most_);
    keeps_to_known_ = !known_.empty() && !random_.one_in(4);
  }

  Random random_;
  std::span<const StackHash> known_;
  std::uint32_t most_;
  std::uint64_t salt_ = 0;
  std::uint32_t odds_of_a_place_ = 1;
  std::uint32_t odds_ = 1;
  std::uint32_t left_ = 0;
  bool keeps_to_known_ = false;
};

}  // namespace stressmin
