#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "replay/dispatch/constraint_tracker.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Carries out the holds of a run. A constraint is a hold at every arrival that it forbids.
///
/// A hold may be impossible to satisfy, so it also ends when its thread is taken all the same, and
/// when the others do nothing but wait.
class Holds {
 public:
  /// A thread that has been released, and is to run next.
  struct Favour {
    ThreadIndex thread = kNone;
    std::uint32_t delay = 0;
    std::uint32_t turn = 0;
    bool is_undisturbed = false;
    ThreadIndex next = kNone;  // It has the turn after that one, of so many choices.
    std::uint32_t next_turn = 0;
  };

  /// Forgets the last run.
  void constrain(std::span<const Constraint> constraints);
  /// Ends the holds of the scheduler so far, and takes those of another, whose steps count from
  /// this one. Constraints stay.
  void adopt(const Terms& terms, std::uint64_t step);

  [[nodiscard]] bool are_in_use() const { return !rules_.empty() || has_constraints(); }
  [[nodiscard]] bool has_constraints() const { return !trackers_.empty(); }
  /// Returns whether a constraint has to see every step at present, with its stack hash.
  [[nodiscard]] bool follows_every_step() const {
    return !std::ranges::all_of(trackers_, &ConstraintTracker::is_idle);
  }
  [[nodiscard]] std::span<ConstraintTracker> trackers() { return trackers_; }
  [[nodiscard]] std::span<const ConstraintTracker> trackers() const { return trackers_; }
  [[nodiscard]] bool holds(ThreadIndex thread) const {
    return thread < is_held_.size() && is_held_[thread] != 0;
  }
  /// Returns whether `note_step` has to hear of every choice at present.
  [[nodiscard]] bool awaits_conflict() const { return awaiting_conflict_ > 0; }
  /// Grows whenever a thread is held or released.
  [[nodiscard]] std::uint64_t changes() const { return changes_; }

  /// Returns the step from which on `arrive` has to be called at any place, and not only at those
  /// of the holds.
  [[nodiscard]] std::uint64_t due_step() const;
  [[nodiscard]] bool end_the_run(const Threads& threads) const {
    return threads.steps() >= ends_at_;
  }

  /// The running thread has come to a scheduling point, at which holds may begin and end.
  void arrive(const Point& point, const Threads& threads, bool may_begin);

  /// Returns a thread that a held one waits for, and that is to leave its atomic region first, or
  /// kNone.
  [[nodiscard]] ThreadIndex insider_to_run(const Point& point, const Threads& threads) const;

  /// The engine wants this thread to run. If a constraint forbids that, returns the thread that is
  /// to leave its atomic region first, and favours this one after it. Otherwise returns this one.
  ThreadIndex put_off(ThreadIndex thread, const Threads& threads);

  /// Holds a thread that has been chosen, if a constraint forbids its step, and favours it for
  /// later. Returns whether it has.
  bool stop(ThreadIndex thread, const Threads& threads);

  // These three are for when only threads that are held or wait can run. They may return kNone.

  /// Returns a thread whose sleep or timeout a hold can outlast.
  [[nodiscard]] ThreadIndex sleeper_to_outlast(const Threads& threads) const;
  /// Ends a hold that is no constraint, and returns its thread.
  ThreadIndex give_up_one(const Threads& threads);
  /// Returns who is to go on in spite of the constraints.
  ThreadIndex end_standstill(const Threads& threads);

  /// The thread takes the next step.
  void note_step(ThreadIndex thread, const Threads& threads);

  Favour favour;

 private:
  struct Rule {
    const Hold* hold;
    LocationId at;       // as in the hold
    std::uint64_t next;  // the arrival at which it begins, or the step if it has no place
    std::uint32_t times_left;
    bool is_open;  // Its arrivals count.
    std::uint64_t arrivals = 0;
    std::uint32_t holding = 0;
  };

  struct Held {
    ThreadIndex thread;
    Rule* rule;  // null for a constraint
    std::uint64_t since;
    bool awaits_conflict;
    std::uint32_t passes = 0;
  };

  void begin_if_due(Rule& rule, const Point& point, const Threads& threads);
  void end_if_due(const Point& point, const Threads& threads);
  void note_passing(ThreadIndex thread, const Threads& threads);
  [[nodiscard]] bool is_pass(const Held& held, const Operation& step, const Threads& threads) const;
  [[nodiscard]] bool is_any_constrained() const;
  [[nodiscard]] bool is_forbidden(ThreadIndex thread, const Threads& threads) const;
  void hold(ThreadIndex thread, Rule* rule, const Threads& threads);
  void release_where(auto is_due);

  const Terms* terms_ = nullptr;
  std::vector<Rule> rules_;
  std::vector<ConstraintTracker> trackers_;
  std::vector<Held> held_;  // the oldest first
  std::vector<std::uint8_t> is_held_;
  std::uint64_t changes_ = 0;
  std::uint32_t awaiting_conflict_ = 0;  // of the threads that are held
  bool has_absences_ = false;
  bool counts_steps_ = false;  // Some hold has no place.
  std::uint64_t tail_ = kUnlimited;
  std::uint64_t ends_at_ = kUnlimited;
  std::uint32_t idle_decisions_ = 0;
  ThreadIndex excused_ = kNone;  // It may take its next step, forbidden or not.
};

}  // namespace stressmin
