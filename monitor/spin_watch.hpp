#pragma once

#include <cstdint>
#include <span>

#include "monitor/ready_set.hpp"
#include "monitor/unseen_memory.hpp"

namespace stressmin {

/// Tells threads that wait in a loop from threads that work, at two levels of certainty.
///
/// The cheap level runs on every step. A thread is *spinning* while it repeats recent steps and
/// changes nothing, and the run is *stalled* while every step is such a repeat. That is only a hint
/// for the scheduler, because a finite loop whose counter sits in a register looks the same.
///
/// The dear level runs only in a stall. A thread is *proven* to run in a circle when it comes back
/// to the same place with the same registers and the same stack. Only when every thread that can
/// run is proven, in several rounds, may time jump or a livelock be reported. Where code without
/// hooks may be at work, all memory must have come back to an earlier state too.
class SpinWatch {
 public:
  struct Verdict {
    Thread* due = nullptr;  // only this thread's deadline can change anything
    bool livelock = false;
    bool presumed = false;  // the livelock is not proven, but threads have yielded for too long
  };

  /// The part of the engine's state that a verdict depends on.
  struct Scene {
    std::span<Thread* const> live;
    std::span<Thread* const> sleepers;
    const ReadySet& ready;
    const UnseenMemory& memory;
  };

  void reset(std::uint64_t stall_limit);
  void set_stall_limit(std::uint64_t steps) { stall_limit_ = steps; }

  [[nodiscard]] static bool spinning(const Thread& thread) {
    return thread.spin.repeats >= kRepeatsOfASpinner;
  }

  /// Whether its pending operation is still part of the loop, and not the way out of it.
  [[nodiscard]] static bool goes_on_spinning(const Thread& thread) {
    return spinning(thread) && is_in_loop(thread);
  }

  /// Whether its next step counts as progress, whatever it is.
  [[nodiscard]] static bool overlooks(const Thread& thread) {
    return thread.spin.unwatched_steps > 1;
  }
  [[nodiscard]] std::uint64_t stalled() const { return stalled_; }
  [[nodiscard]] bool everyone_spins() const { return everyone_spins_; }

  /// The thread has done something that cannot be part of a wait.
  void progress(Thread& thread) {
    thread.spin.repeats = 0;
    thread.spin.loop = 0;
    stalled_ = 0;
    everyone_spins_ = examining_ = false;
  }

  /// The same, and what it does next is no repeat of anything before. Most calls are short, so the
  /// first few steps are not even looked at.
  void start_afresh(Thread& thread) {
    progress(thread);
    thread.spin.unwatched_steps = kUnwatchedSteps;
  }

  /// The thread has done its pending operation, with this result.
  void note(Thread& thread, std::uint64_t value) {
    if (!overlooks(thread)) return watch(thread, value);
    --thread.spin.unwatched_steps;
    progress(thread);
  }

  [[nodiscard]] bool is_suspicious() const { return stalled_ >= kScanInterval; }

  /// To be called at each scheduling point while suspicious.
  Verdict examine(Thread& running, const Scene& scene);

 private:
  /// Enough for a few turns of a polling loop at -O0.
  static constexpr std::uint32_t kRepeatsOfASpinner = 24;
  static constexpr std::uint32_t kUnwatchedSteps = 16;
  /// Steps between two passes over all threads.
  static constexpr std::uint64_t kScanInterval = 64;

  [[gnu::noinline]] void watch(Thread& thread, std::uint64_t value);
  static bool is_in_loop(const Thread& thread);
  bool try_to_prove(Thread& thread);
  Verdict conclude(const Thread& running, const Scene& scene);
  bool has_seen_memory_before(const Scene& scene);
  [[nodiscard]] bool can_run(const Thread& thread) const;
  [[nodiscard]] bool has_yielded_too_long(const Scene& scene) const;

  std::uint64_t stall_limit_ = 0;
  std::uint64_t stalled_ = 0;
  std::uint64_t yields_ = 0;  // in this stall
  bool everyone_spins_ = false;
  bool examining_ = false;
  std::uint64_t next_scan_ = 0;
  std::uint64_t age_at_stall_ = 0;
  std::uint64_t next_proof_ = 0;
  std::uint64_t round_ = 0;
  std::uint32_t rounds_completed_ = 0;
  std::array<std::uint64_t, 32> memories_{};  // hashes, from the rounds of this stall
  std::uint32_t memories_seen_ = 0;
};

}  // namespace stressmin
