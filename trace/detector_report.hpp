#pragma once

#include <vector>

#include "trace/event.hpp"

namespace stressmin {

/// What a detector has found in a run, whether or not that run failed.
struct DetectorReport {
  enum class Kind : std::uint8_t {
    race,            // two accesses that nothing orders
    witnessed_race,  // two accesses that were about to happen at the same moment
    doubtful_race,   // the same as the first, but a library's unseen atomics may order them
    race_of_moves,   // unordered, but machine code does not show whether the two are atomic
    lockset,
    atomicity,
    lock_order,
  };

  /// One of the events that make it up.
  struct Access {
    ThreadIndex thread = kNone;
    EventKind kind = EventKind::read;
    std::uint64_t address = 0;
    CallStackIndex call_stack = kNone;
    std::uint32_t event = 0;
  };

  /// Returns a hash of where the accesses are, whichever kind of report they make.
  [[nodiscard]] std::uint64_t places() const { return identity - static_cast<std::uint64_t>(kind); }

  Kind kind = Kind::race;
  std::uint64_t identity = 0;  // the same in every run
  std::vector<Access> accesses;
};

/// Races are facts. The other kinds come from detectors that can be wrong.
constexpr bool is_race(DetectorReport::Kind kind) {
  return kind == DetectorReport::Kind::race || kind == DetectorReport::Kind::witnessed_race;
}

}  // namespace stressmin
