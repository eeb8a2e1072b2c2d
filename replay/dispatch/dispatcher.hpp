#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "replay/dispatch/holds.hpp"

namespace stressmin {

/// Stands between the threads and their scheduler. It keeps from the scheduler the steps that are
/// no choice or have been granted, and the threads that are held or wait in a loop.
class Dispatcher {
 public:
  void begin(Scheduler& scheduler, std::span<const Constraint> constraints = {});
  /// Lets the scheduler hand the rest of the run to its successor.
  void hand_on(const Threads& threads);

  [[nodiscard]] Scheduler& scheduler() const { return *scheduler_; }
  [[nodiscard]] const Terms& terms() const { return scheduler_->terms; }
  [[nodiscard]] bool needs_stacks() const {
    return terms().needs_stacks || holds_.follows_every_step();
  }

  /// Calls `visit` for each place at which `next` has to be asked, with the operation's location
  /// and its stack hash.
  void visit_places(auto visit) const {
    for (const LocationId place : terms().places) visit(place);
    for (const Hold& hold : terms().holds) {
      for (const LocationId place : {hold.start.at, hold.release.until}) {
        if (place != LocationId::none) visit(place);
      }
    }
    for (const ConstraintTracker& tracker : holds_.trackers()) {
      for (const Constraint::Place& place : tracker.constraint().places) {
        if ((place.roles & ~Constraint::kInside) != 0) visit(place.location_id);
      }
    }
  }
  /// Returns the step from which on it has to be asked at every place.
  [[nodiscard]] std::uint64_t due_step() const {
    return holds_.are_in_use() ? holds_.due_step() : kUnlimited;
  }

  [[nodiscard]] std::span<ConstraintTracker> trackers() { return holds_.trackers(); }

  void spawned(ThreadIndex thread, ThreadKey key) {
    scheduler_->spawned(thread, key);
    granted_ = 0;
  }

  /// Returns how many choices the running thread may pass unasked.
  [[gnu::always_inline]] std::uint64_t granted(const auto& threads) {
    if (ends_at_opening_ && threads.openings() != openings_) granted_ = 0;
    return granted_;
  }
  /// Returns how many it may pass without the dispatcher even hearing of them.
  [[gnu::always_inline]] std::uint64_t granted_unseen(const auto& threads) {
    return terms().watcher || holds_.awaits_conflict() ? 0 : granted(threads);
  }
  [[nodiscard]] bool heeds_openings() const { return ends_at_opening_; }
  void spend(std::uint64_t choices) {
    granted_ -= choices;
    choices_ += choices;
  }

  /// Returns whether the running thread goes on with no more ado. This is for a step at which it
  /// does not give way and nothing is due. If it returns false, `next` has to be asked.
  [[gnu::always_inline]] bool passes(const Operation& operation, const auto& threads) {
    if (terms().hides(operation)) return true;
    if (holds_.awaits_conflict() || !takes_grant(threads)) return false;
    if (terms().watcher) terms().watcher->note_step(threads.running(), threads);
    return true;
  }

  /// Returns the thread that takes the next step, or kNone if the run is to end.
  [[gnu::always_inline]] ThreadIndex next(Point& point, const auto& threads) {
    const Operation& operation = threads.pending(point.thread);
    const bool hides_waits = (point.waiting || threads.has_waiting()) && !terms().sees_loops;
    return watched(hides_waits || holds_.are_in_use()
                       ? next_among_offered(point, operation, threads, hides_waits)
                       : ask(point, operation, threads, threads),
                   threads);
  }

  /// Takes a choice that the engine has made, and returns the same as `next`.
  ThreadIndex impose(ThreadIndex thread, const Threads& threads) {
    return watched(take_or_put_off(thread, threads), threads);
  }

 private:
  [[gnu::always_inline]] ThreadIndex watched(ThreadIndex thread, const auto& threads) {
    StepWatcher* watcher = terms().watcher.get();
    if (watcher != nullptr && thread != kNone && !terms().hides(threads.pending(thread)))
      watcher->note_step(thread, threads);
    return thread;
  }

  ThreadIndex take_or_put_off(ThreadIndex thread, const Threads& threads) {
    return take(holds_.has_constraints() ? holds_.put_off(thread, threads) : thread, threads);
  }

  [[gnu::always_inline]] bool takes_grant(const auto& threads) {
    if (granted(threads) == 0) return false;
    spend(1);
    return true;
  }

  [[gnu::always_inline]] bool stays(const Point& point, const Operation& operation,
                                    const auto& threads) {
    if (!point.can_continue || point.yielded || point.waiting ||
        (point.spinning && terms().sees_loops))
      return false;
    return (terms().hides(operation) &&
            std::ranges::count(terms().places, operation.location_id) == 0) ||
           takes_grant(threads);
  }

  [[gnu::always_inline]] ThreadIndex ask(Point& point, const Operation& operation,
                                         const Threads& offered, const auto& all) {
    if (stays(point, operation, all)) return point.thread;
    point.choices = choices_++;
    const Grant grant = scheduler_->next(point, offered);
    granted_ = grant.choices;
    ends_at_opening_ = grant.ends_at_opening;
    if (ends_at_opening_) openings_ = all.openings();
    return grant.thread;
  }

  ThreadIndex take(ThreadIndex thread, const Threads& threads);
  void end_turn(const Point& point);
  void adopt(Scheduler& scheduler, std::uint64_t step);
  ThreadIndex next_among_offered(const Point& point, const Operation& operation,
                                 const Threads& threads, bool hides_waits);

  Scheduler* scheduler_ = nullptr;
  std::unique_ptr<Scheduler> successor_;
  Holds holds_;
  Holds::Favour turn_;  // that the grant is of, if any
  std::uint64_t choices_ = 0;
  std::uint64_t granted_ = 0;
  bool ends_at_opening_ = false;
  std::uint64_t openings_ = 0;  // at the time of the grant
};

}  // namespace stressmin
