#pragma once

#include <cstdint>
#include <optional>

#include "trace/limits.hpp"

namespace stressmin {

/// The counts of steps at which the engine next has more to do than to count.
struct Due {
  // These count events.
  std::uint64_t periodic_review = 0;
  std::uint64_t cut = kUnlimited;  // Limits::events counts from the end of the set-up.
  std::uint64_t next_review =
      0;  // for either of those two, or where events begin or cease to be kept
  std::uint64_t next_stop = 0;  // for that, or for a hold, fairness or the threads that wait
  bool polled_words_may_have_changed = false;

  // These count silent steps.
  std::uint64_t periodic_silent_review = 0;
  std::uint64_t tail = kUnlimited;  // The thread that has joined all others has gone on for long.
  std::uint64_t next_silent_review = 0;  // for either of those two

  // These count all steps, for Limits::endless. An overlong run gets a very fair schedule.
  std::uint64_t overlong = kUnlimited;
  std::uint64_t endless = kUnlimited;

  std::optional<std::uint64_t> overlong_since;  // the event
  bool has_handed_on = false;  // The scheduler has been asked for the one of a long run.
};

}  // namespace stressmin
