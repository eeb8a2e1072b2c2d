#pragma once

#include <vector>

#include "explain/facts/indexed_run.hpp"

namespace stressmin {

/// A thread that waits, and what it has looked at before it decided to.
struct Wait {
  CriticalStep step;
  std::uint32_t begin = 0;  // The others' steps while it waits are the events from this one
  std::uint32_t end = 0;    // to just before this one.
  bool spins = false;
  /// Its last access to each variable that others change at some time, the latest first.
  std::vector<std::uint32_t> reads;
};

/// Returns the wait that begins with this event, and ends with the thread's next.
Wait wait_at(const IndexedRun& indexed, std::uint32_t event);

/// Returns the wait in which a thread of a hang is left.
Wait wait_of(const IndexedRun& indexed, const Waiter& waiter);

}  // namespace stressmin
