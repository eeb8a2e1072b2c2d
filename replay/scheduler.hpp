#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "replay/analysis_event.hpp"
#include "replay/choice.hpp"
#include "replay/plan/hints.hpp"
#include "replay/plan/hold.hpp"
#include "replay/threads.hpp"

namespace stressmin {

/// The running thread's state at a scheduling point.
struct Point {
  /// Returns whether the default schedule leaves the thread here.
  [[nodiscard]] bool gives_way() const { return !can_continue || waiting || (yielded && spinning); }

  ThreadIndex thread = kMainThread;
  bool can_continue = true;
  bool spinning = false;      // the hint of Threads::spinning
  bool yielded = false;       // its last event was a yield
  bool waiting = false;       // it is in a loop that waits for another thread
  bool is_held = false;       // and so cannot continue
  std::uint64_t choices = 0;  // that the run has had before this one, granted ones included
};

/// Returns the thread that the default schedule takes next.
inline ThreadIndex default_choice(const Point& point, const Threads& threads) {
  const ThreadIndex other = point.gives_way() ? threads.next_in_line() : kNone;
  return other == kNone ? point.thread : other;
}

/// A scheduler's answer. Most decisions are to stay on the same thread, and it makes those ahead.
struct Grant {
  // NOLINTNEXTLINE(google-explicit-constructor): most answers are just a thread
  Grant(ThreadIndex thread, std::uint64_t choices = 0) : thread(thread), choices(choices) {}

  ThreadIndex thread = kNone;    // takes the next step. kNone ends the run.
  bool ends_at_opening = false;  // The grant ends when another thread may have become enabled.
  /// The thread then passes so many choices unasked, unless it blocks, yields, waits or spawns.
  std::uint64_t choices = 0;
};

/// Hears of every choice of a run, granted ones included, and has no say in any.
class StepWatcher {
 public:
  StepWatcher() = default;
  StepWatcher(const StepWatcher&) = delete;
  StepWatcher& operator=(const StepWatcher&) = delete;
  virtual ~StepWatcher() = default;

  /// The thread takes the next step.
  virtual void note_step(ThreadIndex thread, const Threads& threads) = 0;
  virtual void note_open_choice(OpenChoice::Kind kind) = 0;
};

/// What a scheduler needs of the Dispatcher.
struct Terms {
  void skip(EventKind kind) { skipped_kinds |= std::uint64_t{1} << static_cast<unsigned>(kind); }
  [[nodiscard]] bool skips(EventKind kind) const {
    return (skipped_kinds >> static_cast<unsigned>(kind) & 1) != 0;
  }
  /// Returns whether the step is no choice.
  [[nodiscard, gnu::always_inline]] bool hides(const Operation& operation) const {
    if (is_plain_access(operation.kind))
      return filter != nullptr && filter->is_local(operation.location_id);
    return skips(operation.kind);
  }

  bool needs_locations = false;  // Operation::location_id takes a few nanoseconds to work out,
  bool needs_stacks = false;     // and Operation::stack_hash some tens.
  /// A scheduler that repeats or enumerates runs may have to take a thread further round its loop.
  /// To any other, a thread that waits in a loop is blocked.
  bool sees_loops = false;

  /// The plain accesses that this calls local are no choices, except at the `places`.
  const LocalAccessFilter* filter = nullptr;
  std::vector<LocationId> places;
  std::uint64_t skipped_kinds = 0;  // Steps of these are no choices either.

  std::unique_ptr<StepWatcher> watcher;  // It needs locations.

  std::vector<Hold> holds;
  std::uint64_t last_start = kUnlimited;  // The run ends at this step, if a hold is still to begin,
  std::uint64_t tail = kUnlimited;        // or so many steps after the last hold has ended.

  std::uint64_t hands_on_at = kUnlimited;  // From this step on, its successor chooses.
};

/// The algorithm that chooses among the threads that can run. It need not be fair, nor know of
/// holds, filters or loops: the Dispatcher and the engine see to those.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) {}

  /// Names an enabled thread, of which there is at least one, or a thread with a deadline.
  virtual Grant next(const Point& point, const Threads& threads) = 0;

  /// This is called in place of `next` when the choice has been made for it. Returns whether the
  /// run goes on.
  virtual bool accept(ThreadIndex /*due*/, const Threads& /*threads*/) { return true; }

  /// Makes a choice in the middle of the running thread's step, and returns the option.
  virtual std::uint32_t choose(const OpenChoice& /*choice*/, const Threads& /*threads*/) {
    return 0;
  }

  /// Returns the scheduler that is to take over at Terms::hands_on_at, or else when the run has
  /// turned out to be long. Without one, the choices of a run would grow with its length.
  [[nodiscard]] virtual std::unique_ptr<Scheduler> successor() { return nullptr; }

  /// Returns who is to hear the run's operations. A scheduler that needs to hear them too puts
  /// itself in front of `analyses`, which may be null.
  virtual AnalysisListener* listen_before(AnalysisListener* analyses) { return analyses; }

  /// The run has ended, and the threads are as it has left them.
  virtual void end_run(const Threads& /*threads*/) {}

  Terms terms;
};

}  // namespace stressmin
