#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "monitor/engine/thread.hpp"

namespace stressmin {

/// Ends the search for the head of the thread's loop. It has none if it has read nothing again and
/// again.
void find_head(Thread& thread);

/// Knows the waiting loops that are no circles, because they count their laps or do work until
/// they are told to stop.
///
/// A loop is a wait if it has outlasted the starvation limit, and has then ended as soon as another
/// thread changed something that it polls, or as soon as time had passed. Its poll is armed.
class KnownWaits {
 public:
  /// Begins a run, in which these are known from the start.
  void reset(std::span<const Poll> given);

  void note_resuming(Thread& thread) {
    ++turn_;
    if (thread.loop.has_head(Head::Phase::left)) begin_trial(thread);
  }

  /// A thread that has a head is about to take a step of a look.
  void follow(Thread& thread);

  [[nodiscard]] bool may_be_poll(const Thread& thread) const {
    return !polls_.empty() && !thread.is_silent() &&
           countdown.is_armed[thread.operation.instruction];
  }

  enum class Evidence : std::uint8_t { none, learned_in_this_run, given };

  /// Returns whether the running thread is at the poll of a wait, and has been there in vain in
  /// this turn.
  Evidence is_waiting(const Thread& thread, std::uint64_t step);

  [[nodiscard]] std::span<const Poll> all() const { return polls_; }
  [[nodiscard]] std::span<const Poll> learned() const { return all().subspan(given_); }

 private:
  /// The running thread's last pass of a poll. One lap may pass several polls.
  struct Pass {
    std::uint64_t turn = 0;
    std::uintptr_t address = 0;
    std::uint64_t value = 0;
    std::uint64_t step = 0;
    std::uint64_t first_step = 0;  // of the passes in vain
    std::uint32_t repeats = 0;
  };

  void add(const Poll& poll);
  static void begin_trial(Thread& thread);

  std::vector<Poll> polls_;
  std::size_t given_ = 0;
  std::vector<Pass> passes_;  // for each poll
  std::uint64_t turn_ = 1;
};

}  // namespace stressmin
