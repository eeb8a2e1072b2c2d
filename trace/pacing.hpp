#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trace/event.hpp"

namespace stressmin {

/// The step at which a waiting loop looks whether it may end.
struct Poll {
  StackHash stack_hash = StackHash::any;
  PageOffset instruction = 0;
  std::uint8_t lap = 0;  // the steps of one fruitless lap, or 0 if they vary
  EventKind kind = EventKind::atomic_load;

  bool operator==(const Poll&) const = default;
};

/// How long the engine lets a thread keep others out, and how fast it lets time pass. These belong
/// to the scenario, since the same choices make the same run only under the same pacing.
struct Pacing {
  static constexpr std::uint64_t kShortStarvation = 1 << 11;
  static constexpr std::uint64_t kMediumStarvation = 1 << 13;
  /// Libraries spin some 10,000 times before they sleep, and a starvation limit this long outlasts
  /// that.
  static constexpr std::uint64_t kLongStarvation = 1 << 17;
  static constexpr std::uint64_t kEndlessStarvation = std::uint64_t{1} << 62;

  static constexpr std::uint64_t kQuickPace = 1 << 13;
  static constexpr std::uint64_t kRealPace = std::uint64_t{1} << 32;

  /// Returns how many times more steps a wait for the time may take than at the quick pace.
  [[nodiscard]] std::uint64_t slowdown() const {
    return std::max<std::uint64_t>(pace / kQuickPace, 1);
  }

  /// Returns whether this is the pacing of the default schedule, which heeds only facts. The
  /// switches that the engine makes under any other are a search's own, and so preemptions.
  [[nodiscard]] bool is_default() const { return spin_limit == kEndlessStarvation; }

  /// A thread that could run may be passed over for so many steps.
  std::uint64_t starvation_limit = kLongStarvation;

  /// While busy threads keep others waiting for the time, that time about triples in so many steps.
  /// At kRealPace and above the clock never hurries.
  std::uint64_t pace = kQuickPace;

  /// The polls of loops that earlier runs have shown to end only by another thread's doing.
  std::vector<Poll> waits;

  /// Once threads have spun for so many steps, a loop that only looks like a wait counts as one.
  std::uint64_t spin_limit = kEndlessStarvation;
};

}  // namespace stressmin
