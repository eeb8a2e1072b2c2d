#pragma once

#include <algorithm>
#include <cstdint>

#include "ddmin/test_case.hpp"

// All that decides how long a reduction takes, and how long its result may be. Work is counted as
// Outcome::work counts it, so that a million is some ten milliseconds. The figures were chosen on
// the faults of the tuning projects in docs/benchmarks.md.

namespace stressmin::budget {

/// Returns what a pass may spend in a round, where a serial run costs `whole_run`.
constexpr std::uint64_t allowance(std::uint32_t round, std::uint64_t whole_run) {
  return (2'000'000 + 2 * whole_run) << round;
}

inline constexpr std::uint32_t kMostRounds = 8;

/// Returns whether a test with calls is so small that the proofs can try all that is smaller.
constexpr bool is_least(const Complexity& best) {
  return best.calls > 0 && best.calls <= 3 && best.concurrent_calls <= 2 && best.threads <= 2 &&
         best.deviations <= 1;
}

/// Returns after how many rounds without a large gain the passes give up. The worse the best run
/// is, the more is to be won.
constexpr std::uint32_t rounds(const Complexity& best) {
  if (best.preemptions > kFewPreemptions)
    return best.preemptions > 2 * kFewPreemptions ? kMostRounds : 6;
  if (is_least(best)) return 2;
  return best.calls > 0 || best.preemptions > 1 ? 5 : best.weak_choices > 1 ? 4 : 2;
}

/// Without a time limit, the reduction ends after this much work in all.
constexpr std::uint64_t total(bool has_calls, std::uint64_t whole_run) {
  return (has_calls ? 6'000'000'000 : 1'500'000'000) + 500 * whole_run;
}

/// The proofs that nothing smaller fails may take this much together.
inline constexpr std::uint64_t kProofs = 50'000'000;

/// One part in so many of a time limit is left for the cause.
inline constexpr int kShareOfTheCause = 3;

/// A run this much longer than another does not count as longer.
inline constexpr std::uint64_t kSlack = 1 << 14;

/// Returns how many steps a run with so many preemptions may have, to take the place of the best.
/// To save half of them, it may be about eight times as long.
constexpr std::uint64_t longest_run(const Complexity& best, std::uint64_t preemptions) {
  return (best.events + kSlack) *
         std::max<std::uint64_t>(4 * (best.preemptions + 1) / (preemptions + 1), 1);
}

}  // namespace stressmin::budget
