#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>

#include "replay/analysis_event.hpp"
#include "replay/choice.hpp"
#include "replay/operation.hpp"
#include "replay/plan/hints.hpp"

namespace stressmin {

/// The threads of a run, as a scheduler sees them. No query passes over all threads, except
/// `all_enabled`, and `blocker` for a thread that waits for readers.
class Threads {
 public:
  [[nodiscard]] virtual std::uint32_t count() const = 0;
  [[nodiscard]] virtual bool enabled(ThreadIndex thread) const = 0;
  [[nodiscard]] virtual bool finished(ThreadIndex thread) const = 0;
  [[nodiscard]] virtual const Operation& pending(ThreadIndex thread) const = 0;

  [[nodiscard]] virtual ThreadIndex running() const = 0;

  /// Returns how many steps the thread has begun.
  [[nodiscard]] virtual std::uint64_t steps_of(ThreadIndex thread) const = 0;

  /// Returns how many steps the run has had.
  [[nodiscard]] virtual std::uint64_t steps() const = 0;

  /// Returns a hint: the thread has been repeating itself and changing nothing. A finite loop may
  /// too.
  [[nodiscard]] virtual bool spinning(ThreadIndex thread) const = 0;

  /// Returns the thread that holds what `thread` waits for, or kNone if anyone might wake it.
  [[nodiscard]] virtual ThreadIndex blocker(ThreadIndex thread) const = 0;

  /// Returns an enabled thread chosen by `bits`, or kNone. Never the running thread while that can
  /// go on.
  [[nodiscard]] virtual ThreadIndex other(std::uint64_t bits) const = 0;

  /// Returns the enabled thread that has waited longest, or kNone. Never the running one either.
  [[nodiscard]] virtual ThreadIndex next_in_line() const = 0;

  /// Returns every enabled thread, in no order. The list is good until the next call.
  [[nodiscard]] virtual std::span<ThreadIndex> all_enabled() const = 0;

  /// Grows whenever a thread other than the running one may have become enabled.
  [[nodiscard]] virtual std::uint64_t openings() const = 0;

  /// Returns whether the thread is blocked until a deadline. Choosing it moves the clock there.
  [[nodiscard]] virtual bool has_deadline(ThreadIndex thread) const = 0;

  [[nodiscard]] virtual std::chrono::nanoseconds time_left(ThreadIndex thread) const = 0;

  /// Returns the blocked thread with the nearest deadline, or kNone.
  [[nodiscard]] virtual ThreadIndex next_deadline() const = 0;

  /// Returns the thread whose stack holds the address, or kNone.
  [[nodiscard]] virtual ThreadIndex owner_of_stack(std::uint64_t /*address*/) const {
    return kNone;
  }

  /// Returns what the running thread's last atomic access has read or left.
  [[nodiscard]] virtual std::uint64_t last_atomic_value() const { return 0; }

  /// Returns whether the test has called a function whose accesses are not seen, since the last
  /// time that this was asked.
  [[nodiscard]] virtual bool take_library_call() const { return false; }

  /// Returns what the thread's start routine was given.
  [[nodiscard]] virtual std::uint64_t argument_of(ThreadIndex /*thread*/) const { return 0; }

  /// Returns where the live frames of the running thread begin, or 0 if that is not known.
  [[nodiscard]] virtual std::uint64_t stack_pointer() const { return 0; }

  /// Returns a hash of the running thread's registers and stack, or 0 if they are not known. It
  /// takes some microseconds.
  [[nodiscard]] virtual std::uint64_t hash_of_state() const { return 0; }

 protected:
  ~Threads() = default;
};

/// The running thread's state at a scheduling point.
struct Point {
  /// Returns whether the default schedule leaves the thread here. Only facts decide that.
  [[nodiscard]] bool gives_way() const { return !can_continue || waiting || (yielded && spinning); }

  ThreadIndex thread = kMainThread;
  bool can_continue = true;
  bool spinning = false;  // the hint of Threads::spinning
  bool yielded = false;   // its last event was a yield
  bool waiting = false;   // it is in a loop that it cannot leave by itself
};

/// Returns the thread that the default schedule takes next.
inline ThreadIndex default_choice(const Point& point, const Threads& threads) {
  const ThreadIndex other = point.gives_way() ? threads.next_in_line() : kNone;
  return other == kNone ? point.thread : other;
}

/// Makes every choice of a run. It need not be fair: the engine overrules one that passes a thread
/// over for too long.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) {}

  /// Returns the thread that takes the next step: an enabled one, or one with a deadline. At least
  /// one thread is enabled. kNone ends the run.
  virtual ThreadIndex next(const Point& point, const Threads& threads) = 0;

  /// The engine calls this in place of `next` when there is no choice: it is the turn of a thread
  /// that was passed over, or only the deadline of `due` can change anything. Returns whether the
  /// run goes on.
  virtual bool accept(ThreadIndex /*due*/, const Threads& /*threads*/) { return true; }

  /// Makes a choice in the middle of the running thread's step, and returns the option.
  virtual std::uint32_t choose(const OpenChoice& /*choice*/, const Threads& /*threads*/) {
    return 0;
  }

  /// Returns the scheduler that is to take over when the run has turned out to be long, if any.
  /// Without one, the choices of a run would grow with its length.
  [[nodiscard]] virtual std::unique_ptr<Scheduler> long_run_scheduler() { return nullptr; }

  /// Returns who is to hear the run's operations. A scheduler that needs to hear them too puts
  /// itself in front of `analyses`, which may be null.
  virtual AnalysisListener* listen_before(AnalysisListener* analyses) { return analyses; }

  /// The run has ended, and the threads are as it has left them.
  virtual void end_run(const Threads& /*threads*/) {}

  /// Returns whether it looks at Operation::location_id, which takes a few nanoseconds to work out.
  [[nodiscard]] virtual bool wants_location_ids() const { return false; }

  /// Returns whether it looks at Operation::stack_hash, which takes some tens of nanoseconds.
  [[nodiscard]] bool wants_stack_hashes() const { return wants_stack_hashes_; }

  /// From now on `next` is not asked before the plain accesses that the filter calls local.
  void filter_with(const LocalAccessFilter& filter) { filter_ = &filter; }
  /// The same, and `next` is not asked before the end of a call either, which changes nothing. It
  /// is still asked at the locations of the `exempt` orderings.
  void filter_coarsely(const LocalAccessFilter& filter, std::span<const Ordering> exempt) {
    filter_ = &filter;
    is_coarse_ = true;
    for (const Ordering ordering : exempt)
      exempt_ |= hash_bit(ordering.at) | hash_bit(ordering.until);
  }
  [[nodiscard]] bool filters_accesses() const { return filter_ != nullptr; }

  /// Returns whether the running thread may take this step with no choice spent on it.
  [[gnu::always_inline]] bool skips_choice_for(const Operation& operation) {
    if (filter_ == nullptr) return false;
    const bool passes = is_plain_access(operation.kind)
                            ? filter_->is_local(operation.location_id) &&
                                  (exempt_ & hash_bit(operation.location_id)) == 0
                            : is_coarse_ && operation.kind == EventKind::call_end;
    filtered_steps_ += passes ? 1 : 0;
    return passes;
  }

  /// Uses up one of the steps that the running thread may take without `next` being asked.
  bool take_granted_step() {
    if (granted_steps_ == 0) return false;
    --granted_steps_;
    return true;
  }

  /// What was granted to one thread is not for the one that the engine has put in its place.
  void revoke_granted_steps() { granted_steps_ = 0; }

 protected:
  /// Most decisions are to stay on the same thread, and this makes them cost no call. `next` is
  /// still asked at each point where the thread is blocked, has yielded, spins or waits.
  std::uint32_t granted_steps_ = 0;
  std::uint32_t filtered_steps_ = 0;  // in the run so far
  bool wants_stack_hashes_ = false;

 private:
  static std::uint64_t hash_bit(LocationId location_id) {
    return std::uint64_t{1} << LocalAccessFilter::bit_of(location_id) % 64;
  }

  const LocalAccessFilter* filter_ = nullptr;
  bool is_coarse_ = false;
  std::uint64_t exempt_ = 0;
};

}  // namespace stressmin
