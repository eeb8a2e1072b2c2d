#pragma once

#include <cstdint>
#include <vector>

#include "monitor/engine/context/cpu.hpp"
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

/// Some memory, and what it has held.
struct Word {
  [[nodiscard]] std::uint64_t now() const { return size == 0 ? 0 : cpu::peek(address, size); }
  [[nodiscard]] bool has_changed() const { return now() != value; }

  std::uintptr_t address = 0;
  std::uint64_t value = 0;
  std::uint8_t size = 0;
};

struct LoopStep {
  LoopPoint point;
  Word word;  // as it was just before the last pass
  std::uint64_t last_pass = 0;
  std::uint64_t shortest_lap = UINT64_MAX;
  std::uint64_t longest_lap = 0;
  std::uint32_t passes = 0;
  std::uint32_t bucket = 0;
  StackHash stack_hash = StackHash::any;  // known while a head is sought
  bool is_guarded = false;                // It is made under a lock.
  bool has_changed = false;
  bool writes = false;
};

/// The distinct steps that a look has seen, in their order. It keeps its memory from run to run.
class Look {
 public:
  /// Returns the step, which has no passes if it is new, or null if there is no room for it.
  LoopStep* enter(const LoopPoint& point);

  std::vector<LoopStep> steps;
  std::vector<Word> polled;  // while the thread waits

 private:
  std::uint32_t& bucket_for(const LoopPoint& point);

  /// A bucket counts only if its step points back to it, so to clear `steps` clears these too.
  std::vector<std::uint32_t> buckets_;
};

}  // namespace stressmin
