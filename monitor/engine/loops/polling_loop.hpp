#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "monitor/engine/loops/circle.hpp"
#include "trace/pacing.hpp"

namespace stressmin {

/// A loop that has read the same values again and again. It may be waiting for one of them to
/// change, and it may be a finite loop that has no need to write them.
struct PollingLoop {
  using Code = std::bitset<4096>;

  struct Read {
    Poll poll;
    std::uintptr_t address = 0;
    std::uint64_t value = 0;
    std::uint8_t size = 0;
    bool is_guarded = false;  // it is made under a lock
    bool has_changed = false;
  };

  static std::size_t bit_of(std::uintptr_t return_address) { return return_address % 4096; }

  LoopPoint head;          // where the thread is best left
  Poll poll;               // the same step
  std::uint64_t lap = 0;   // the most steps that were seen between two passes there
  std::uint64_t look = 0;  // for how many steps the thread was followed
  std::array<Read, 8> reads{};
  std::uint32_t read_count = 0;
  Code code;                      // its instructions
  std::uintptr_t shallowest = 0;  // the highest slot among its steps

  /// The thread was left at the head, and has not run since.
  bool was_left = false;
  /// After that, something that the loop reads has changed, and the thread has made so many steps.
  std::uint64_t steps_since_change = 0;
  Poll changed;
};

}  // namespace stressmin
