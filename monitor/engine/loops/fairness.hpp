#pragma once

#include <cstdint>
#include <span>

#include "monitor/engine/loops/loop_monitor.hpp"
#include "monitor/engine/ready_set.hpp"

namespace stressmin {

/// The one rule of fairness, which holds under every scheduler: a thread that could run, and has
/// been passed over up to the starvation limit, gets the processor for a slice of steps. Likewise a
/// waiter that notifies keep passing over gets the next one.
///
/// The running thread is left at the head of its loop, if one can be found. Each time that the
/// limit is reached it grows, so that a long computation is seldom interrupted. But while threads
/// work until some time has come, the limit is low, since the clock may hurry only after a *round*,
/// in which every thread has been served. A thread that waits in a loop is not passed over.
///
/// All of this depends on the events alone, so a replay needs no choice for it. The early switches
/// are recorded for the reducer.
class Fairness {
 public:
  struct RunView {
    std::span<Thread* const> live;
    const ReadySet& ready;
    std::uint64_t step;
    Instant now;
    bool is_time_awaited;
  };

  struct Review {
    bool is_round_over = true;
    bool starves = false;  // a real machine would have run one of the waiting threads by now
  };

  explicit Fairness(LoopMonitor& loops) : loops_(loops) {}

  void reset(const Pacing& pacing);

  /// From now on the limit is as low as in a hurry.
  void lower_starvation_limit() { state_.has_lowest_limit = true; }

  /// Returns when the running thread's turn began.
  [[nodiscard]] std::uint64_t turn_began() const { return state_.turn_began; }

  /// Returns whether it has overruled the scheduler in this run.
  [[nodiscard]] bool has_intervened() const { return state_.has_intervened; }

  /// Returns whether `impose` must be asked at every step.
  [[nodiscard]] bool is_active() const { return state_.stage != Stage::idle; }

  void note_switch(Thread& from, bool gave_way, std::uint64_t step, Instant now);

  /// Looks for a thread that has been passed over. The engine calls this every few hundred steps.
  Review review(Thread& running, const RunView& view);
  void begin_round(std::uint64_t step) { state_.round_began = step; }

  /// Returns the thread that has to take the next step, or null if the scheduler may choose.
  Thread* impose(Thread& running, const Point& point, std::uint64_t step);

  /// Returns the one of these waiters, the oldest first, that has to be woken, or null.
  Thread* impose_waiter(std::span<Thread* const> waiters);

 private:
  enum class Stage : std::uint8_t {
    idle,
    looking,      // for the head of the running thread's loop
    approaching,  // that head
    leaving,      // as soon as the overdue thread is enabled
    serving,      // that thread
  };

  struct State {
    Stage stage = Stage::idle;
    Thread* overdue = nullptr;
    std::uint64_t stage_ends = 0;
    std::uint64_t limit = 0;
    bool saves_looks = false;
    std::uint64_t sought = 0;  // the steps of all looks for a head
    std::uint64_t turn_began = 0;
    std::uint64_t last_imposed = 0;
    std::uint64_t round_began = 0;
    std::uint64_t ready_age = 0;  // at the last review
    bool is_time_awaited = false;
    bool only_spun = false;  // the thread that was served last did nothing but spin
    bool has_intervened = false;
    bool has_lowest_limit = false;
  };

  void prepare_to_leave(Thread& running, std::uint64_t limit, std::uint64_t step);
  void approach_or_leave(const Thread& running, std::uint64_t step);
  static void stop_seeking(Thread& thread);
  Thread* serve(Thread& running, std::uint64_t step);

  LoopMonitor& loops_;
  State state_;
};

}  // namespace stressmin
