#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "monitor/engine/memory/memory_hasher.hpp"
#include "monitor/engine/ready_set.hpp"
#include "monitor/engine/stack/location_resolver.hpp"

namespace stressmin {

LoopPoint loop_point_of(const Thread& thread);

/// Proves that a thread cannot leave its loop by itself.
///
/// A thread runs in a *circle* if it comes back to one step with the same registers and the same
/// stack, and with all memory as it was, that of the C and C++ libraries included. From then on
/// each of its steps is compared with the lap that was proven, and the first that differs ends the
/// circle. Other threads may have changed what it reads, so a circle is *settled* only after a
/// whole lap in which no thread has done anything new. That stretch of time is an *epoch*.
///
/// A proof takes some tens of microseconds, so a loop is proven once in a run and is known by its
/// place and its instructions afterwards. Only a livelock always has a proof of its own.
class LoopProver {
 public:
  /// What follows for the run when threads circle.
  struct Conclusion {
    Thread* due = nullptr;  // only this thread's deadline can change anything
    bool is_near = false;   // a livelock is about to be reported
    bool livelock = false;
    bool is_presumed = false;
  };

  struct RunView {
    std::span<Thread* const> live;
    std::span<Thread* const> sleepers;
    std::uint64_t step;
    std::uint64_t stall_limit;
  };

  LoopProver(LocationResolver& resolver, const MemoryHasher& memory, const ReadySet& ready)
      : resolver_(resolver), memory_(memory), ready_(ready) {}

  void reset();

  /// Begins an attempt, which may take about `allowance` of the thread's steps.
  static void attempt(Thread& thread, std::uint64_t allowance, bool follows_hint);

  /// The examined thread is about to take a step.
  void examine(Thread& thread, std::span<Thread* const> live);

  /// The examined thread has taken a step, which has given it `input`.
  void note(Thread& thread, std::uint64_t input, bool changes_memory);

  void note_leaving(const Thread& thread) { epoch_ += circles(thread) ? 0 : 1; }

  [[nodiscard]] static bool circles(const Thread& thread) {
    return thread.circle.phase == Circle::Phase::circling;
  }

  /// Returns whether the running thread is settled, and at a step where it can well be left. `salt`
  /// varies that step, or a thread that polls under a spin lock might be left holding it every
  /// time.
  [[nodiscard]] bool waits(const Thread& thread, std::uint64_t salt) const;

  [[nodiscard]] bool is_settled(const Thread& thread) const {
    const Circle& circle = thread.circle;
    return circles(thread) && circle.epoch == epoch_ && circle.matched >= circle.lap.size();
  }

  /// Says what follows for the run. The running thread must be settled.
  Conclusion conclude(const Thread& running, const RunView& view);

 private:
  /// What earlier attempts have shown of a loop.
  struct Record {
    bool is_circle = false;
    std::uint32_t failures = 0;  // of the comparison of memory
  };

  void settle_on_anchor(Thread& thread);
  void seek(Thread& thread);
  void verify(Thread& thread, std::span<Thread* const> live);
  void begin_circling(Thread& thread, bool is_proven);
  void abandon(Thread& thread);
  Conclusion conclude_from_standstill(const RunView& view);

  LocationResolver& resolver_;
  const MemoryHasher& memory_;
  const ReadySet& ready_;
  std::unordered_map<std::uint64_t, Record> records_;  // by Circle::shape
  std::uint64_t epoch_ = 1;
  std::uint64_t standstill_epoch_ = 0;
  std::uint64_t standstill_began_ = 0;
};

}  // namespace stressmin
