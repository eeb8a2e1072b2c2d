#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "monitor/engine/memory/memory_hasher.hpp"
#include "monitor/engine/ready_set.hpp"

namespace stressmin {

/// Guesses, at little cost, which threads wait in a loop.
///
/// A thread is *spinning* while it repeats recent steps and changes nothing, and the run is
/// *stalled* while every step is such a repeat. That is only a hint, because a finite loop whose
/// counter sits in a register looks the same. It tells the LoopProver where to look, and may move a
/// scheduler's random choice.
///
/// A loop that counts its tries never comes back to the same state. If all threads have done
/// nothing but poll and yield or sleep for very long, and no memory has changed, that is a
/// *presumed* livelock.
class SpinDetector {
 public:
  enum class Presumption : std::uint8_t { none, near, livelock };

  /// The part of the engine's state that a presumption depends on.
  struct RunView {
    std::span<Thread* const> live;
    std::span<Thread* const> sleepers;
    const ReadySet& ready;
    const MemoryHasher& memory;
  };

  void reset(std::uint64_t stall_limit);
  void set_stall_limit(std::uint64_t steps) { stall_limit_ = steps; }
  [[nodiscard]] std::uint64_t stall_limit() const { return stall_limit_; }

  [[nodiscard]] static bool spinning(const Thread& thread) {
    return thread.spin.repeats >= kRepeatsOfASpinner;
  }

  /// Returns whether its pending operation is still part of the loop, and not the way out of it.
  [[nodiscard]] static bool goes_on_spinning(const Thread& thread) {
    return spinning(thread) && is_in_loop(thread);
  }

  /// Returns whether its next step counts as progress, whatever it is.
  [[nodiscard]] static bool counts_as_progress(const Thread& thread) {
    return thread.spin.steps_to_skip > 1;
  }
  [[nodiscard]] bool everyone_spins() const { return is_suspicious() && everyone_spins_; }

  /// The thread has done something that cannot be part of a wait.
  void progress(Thread& thread) {
    thread.spin.repeats = 0;
    stalled_ = 0;
  }

  /// Notes progress too, and that what the thread does next is no repeat of anything before. Most
  /// calls are short, so the first few steps are not even looked at.
  void start_afresh(Thread& thread) {
    progress(thread);
    if (thread.loop_analyses == 0)
      thread.spin.steps_to_skip = std::max(thread.spin.steps_to_skip, kStepsSkippedInACall);
  }

  /// The thread has done its pending operation, with this result.
  void note(Thread& thread, std::uint64_t value) {
    counts_as_progress(thread) ? skip_inspection(thread) : inspect(thread, value);
  }

  void skip_inspection(Thread& thread) {
    --thread.spin.steps_to_skip;
    stalled_ = 0;
  }

  [[nodiscard]] bool is_suspicious() const { return stalled_ >= kScanInterval; }

  /// The engine calls this at each scheduling point while the run is suspicious.
  Presumption examine(const Thread& running, const RunView& view) {
    return stalled_ >= next_scan_ ? scan(running, view) : Presumption::none;
  }

 private:
  /// So many repeats cover a few laps of a polling loop at -O0.
  static constexpr std::uint32_t kRepeatsOfASpinner = 24;
  static constexpr std::uint32_t kStepsSkippedInACall = 16;
  /// Steps between two passes over all threads.
  static constexpr std::uint64_t kScanInterval = 64;

  [[gnu::noinline]] void inspect(Thread& thread, std::uint64_t value);
  static bool is_in_loop(const Thread& thread);
  void note_repeat(const Thread& thread);
  static void pace_sampling(Thread& thread);
  Presumption scan(const Thread& running, const RunView& view);

  std::uint64_t stall_limit_ = 0;
  std::uint64_t stalled_ = 0;

  // These are of the current stall, and mean nothing while there is none.
  std::uint64_t yields_ = 0;  // with the sleeps
  std::uint64_t sleeps_ = 0;
  std::uint64_t polls_ = 0;
  bool everyone_spins_ = false;
  std::uint64_t next_scan_ = 0;
  std::optional<std::uint64_t> ready_age_;
  std::uint64_t next_comparison_ = 0;
  std::optional<std::uint64_t> memory_;  // its hash at the last comparison
};

}  // namespace stressmin
