#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "monitor/engine/stack/location_resolver.hpp"

namespace stressmin {

/// Knows the waiting loops that cannot be proven to be circles, because they count their laps or
/// do work until they are told to stop.
///
/// A loop is a wait if it has outlasted the starvation limit, and has then ended as soon as another
/// thread changed something that it polls, or as soon as time had passed.
class WaitLearner {
 public:
  explicit WaitLearner(LocationResolver& resolver) : resolver_(resolver) {}

  /// Begins a run, in which these are known from the start.
  void reset(std::span<const Poll> known);

  void note_resuming(Thread& thread);

  /// The examined thread is about to take a step.
  void examine(Thread& thread);

  /// This is a quick test that most steps fail.
  [[nodiscard]] bool may_be_poll(const Thread& thread) const {
    return instructions_ != 0 && (instructions_ >> thread.caller.return_address() % 64 & 1) != 0;
  }

  /// Returns whether some poll is a plain read, so that not even those may go unseen.
  [[nodiscard]] bool needs_plain_reads() const { return needs_plain_reads_; }

  enum class Evidence : std::uint8_t { none, learned_in_this_run, given };

  /// Returns whether the running thread is at the poll of a wait, and has been there in vain in
  /// this turn.
  Evidence is_waiting(const Thread& thread, std::uint64_t step);

  [[nodiscard]] std::span<const Poll> learned() const { return std::span(waits_).subspan(given_); }

 private:
  /// The running thread's last pass of a poll.
  struct Pass {
    StackHash stack_hash = StackHash::any;
    std::uintptr_t address = 0;
    std::uint64_t value = 0;
    std::uint64_t step = 0;
    std::uint64_t first_step = 0;  // of the passes in vain
    std::uint32_t repeats = 0;
  };

  void add(const Poll& poll);

  LocationResolver& resolver_;
  std::vector<Poll> waits_;
  std::size_t given_ = 0;
  std::uint64_t instructions_ = 0;  // a bit for each
  bool needs_plain_reads_ = false;
  Pass pass_;
};

}  // namespace stressmin
