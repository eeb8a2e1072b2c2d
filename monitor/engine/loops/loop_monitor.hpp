#pragma once

#include <vector>

#include "monitor/engine/clock.hpp"
#include "monitor/engine/countdown.hpp"
#include "monitor/engine/loops/known_waits.hpp"
#include "monitor/engine/loops/loop_prover.hpp"
#include "monitor/engine/loops/waiting_threads.hpp"
#include "monitor/engine/thread_table.hpp"
#include "replay/plan/plan.hpp"

namespace stressmin {

/// What is known of the running thread's loop at a scheduling point.
struct LoopStatus {
  bool waits = false;
  bool is_fact = false;  // It is certain that the thread waits, so to leave it is no preemption.
  LoopProver::Conclusion conclusion;
};

/// Takes the looks that fill each thread's Loop, and tells waiting from working by that.
///
/// Between two looks a thread's steps are leaves. Most looks end after a few steps, since the
/// thread finds a value that it has changed itself. The interval then doubles, and now and then a
/// look is allowed far more steps, so that a lap of any length is seen in the end.
///
/// All of this follows from the events and the pacing alone, so a replay sees the same.
class LoopMonitor {
 public:
  LoopMonitor(const ThreadTable& threads, const ReadySet& ready, const Clock& clock,
              const Heap& heap, const MemoryHasher& memory, LocationResolver& resolver)
      : prover(threads, ready, clock, memory, resolver),
        waiting(heap),
        ready_(ready),
        resolver_(resolver) {}

  void begin_run(const Plan& plan);
  void begin_thread(Thread& thread) const {
    thread.loop.steps_to_look = thread.loop.interval = first_interval_;
  }

  /// The running thread has announced a step. This has to be called if a look is on, and at an
  /// armed place. Otherwise it only counts. `steps` has the run's silent steps too.
  [[gnu::noinline]] LoopStatus examine(Thread& self, bool can_continue, std::uint64_t events,
                                       std::uint64_t steps);

  /// The running thread has announced a yield, which may call for a look at once.
  static void note_yield(Thread& self) {
    if ((self.loop.familiar_yields & bit_of_place(self)) != 0) self.loop.steps_to_look = 0;
  }

  /// The thread has done something that cannot be part of a wait.
  void note_progress(Thread& thread);

  void note_switch(Thread& from, Thread& to) {
    if (!from.loop.spins()) prover.note_news();
    to.loop.resumed_at = to.loop.length;
    if (to.loop.is_waiting) waiting.remove(to);
    known_waits.note_resuming(to);
  }

  /// Follows the thread for so many steps, after which `find_head` can be called.
  void seek_head(Thread& thread, std::uint64_t steps);

  LoopProver prover;
  KnownWaits known_waits;
  WaitingThreads waiting;

 private:
  enum class Finding : std::uint8_t { repeat, news, work };

  static std::uint64_t bit_of_place(const Thread& self) {
    return std::uint64_t{1} << mix(self.operation.instruction, self.caller.slot() % kPageSize) % 64;
  }

  Finding note_step(Thread& self);
  void note_change(Thread& self, Finding finding, bool has_spun);
  void note_repeat(Thread& self, const LoopStep& step);
  void note_news(Loop& loop);
  void end_look(Loop& loop, std::uint32_t interval);
  LoopStatus examine_repeat(Thread& self, bool can_continue, std::uint64_t steps);
  bool may_wait(Thread& self, std::uint64_t steps);

  const ReadySet& ready_;
  LocationResolver& resolver_;
  const Pacing* pacing_ = nullptr;
  std::uint32_t first_interval_ = 0;
  std::uint64_t spun_ = 0;  // steps that were spent in spite of a hint
};

}  // namespace stressmin
