#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

#include "trace/identity.hpp"
#include "trace/memory_order.hpp"
#include "trace/pass_rule.hpp"

namespace stressmin {

inline constexpr std::uint64_t kUnlimited = UINT64_MAX;

/// A run of up to so many steps is short: its strategy makes all of its choices, and no search cuts
/// it.
inline constexpr std::uint64_t kShortRun = 1 << 18;

/// A trace of up to so many events keeps all of them.
inline constexpr std::uint64_t kMostEventsKept = 1 << 19;

inline constexpr std::uint32_t kMaxLiveThreads = 8192;

struct Limits {
  /// Returns, for a generated test, how often time may jump, with no call beginning or ending,
  /// before the calls count as blocked. A class may have a thread that ticks for ever.
  [[nodiscard]] std::uint64_t idle_jumps() const {
    return std::min<std::uint64_t>(standstill / 1000, 10'000);
  }

  /// The run is cut after so many steps.
  std::uint64_t events = kUnlimited;
  /// How many steps threads may spend yielding or sleeping, with nothing changing, before the run
  /// counts as a livelock. The search checks such a verdict with a far higher figure.
  std::uint64_t standstill = 100'000;
  /// After so many steps from the end of the set-up, silent ones included, fairness becomes strict.
  /// After as many again the run counts as a livelock. A slower pace allows more in proportion.
  std::uint64_t endless = kUnlimited;
  /// How long the test may go without reaching a hook.
  std::chrono::milliseconds watchdog{5'000};
  /// No run that a search or a retest makes has a longer Scenario::stall than this.
  std::chrono::nanoseconds stall{};
  bool watchdog_fails_test = false;
  bool races_fail_test = false;
  /// In a run that is checked, a race that stronger memory orders would have prevented is a
  /// failure, and no other race is.
  bool weak_races_fail_test = false;
  /// These races are no failures in any case. Each is the hash of its two places.
  std::vector<std::uint64_t> tolerated_races;
  PassRule pass_rule;
  /// No run has a weaker model than this, whatever its scenario says.
  MemoryModel memory = MemoryModel::cpp;
  std::vector<StackHash> fresh_places;  // at which an atomic access makes no weak choice
};

}  // namespace stressmin
