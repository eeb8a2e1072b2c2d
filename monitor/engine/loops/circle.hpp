#pragma once

#include <cstdint>
#include <vector>

#include "trace/event.hpp"

namespace stressmin {

/// Tells one step of a loop from the others.
struct LoopPoint {
  std::uintptr_t slot = 0;  // of the return address, so a shallower frame has a higher one
  std::uintptr_t return_address = 0;
  std::uintptr_t address = 0;
  EventKind kind = EventKind::start;

  bool operator==(const LoopPoint&) const = default;
};

/// How far the LoopProver has come with one thread.
struct Circle {
  enum class Phase : std::uint8_t {
    idle,
    finding_anchor,  // for the loop's shallowest step, which becomes the anchor
    seeking,         // for a return to the anchor with the same registers and stack
    verifying,       // that the steps repeat, and that all memory does
    circling,
  };

  /// What the steps of one lap do to others.
  struct Effects {
    bool changes_memory = false;
    bool locks = false;
    bool tries_locks = false;
  };

  Phase phase = Phase::idle;
  bool follows_hint = false;  // the attempt ends when the thread no longer looks like a spinner
  bool is_thorough = false;   // the attempt does not trust an earlier proof of the same loop
  bool is_proven = false;     // it circles by a proof of its own, and not by an earlier one
  std::uint64_t allowance = 0;
  std::uint64_t steps_left = 0;
  std::uint32_t visits_left = 0;  // to the anchor
  std::uint32_t visits = 0;       // in this phase

  LoopPoint anchor;
  std::uint64_t shape = 0;   // a hash of the loop's instructions
  std::uint64_t inputs = 0;  // a hash of the steps since the last visit
  std::uint64_t state = 0;   // of the thread while seeking, and of the memory while verifying
  Effects effects;

  std::vector<std::uint64_t> lap;  // a hash of each step, with what it has read
  std::size_t position = 0;
  std::uint64_t epoch = 0;  // with the next: the steps that have matched the lap in that epoch
  std::uint64_t matched = 0;
  std::uint64_t ready_age = 0;  // ReadySet::age() when those began
};

}  // namespace stressmin
