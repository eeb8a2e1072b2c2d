#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "replay/conflict.hpp"
#include "replay/plan/constraint.hpp"

namespace stressmin {

/// Follows one constraint through a run, and says at which arrivals it holds a thread.
///
/// While it is idle, it need only be shown the steps at the places that have a role.
class ConstraintTracker {
 public:
  explicit ConstraintTracker(const Constraint& constraint) : constraint_(constraint) {}

  [[nodiscard]] const Constraint& constraint() const { return constraint_; }
  [[nodiscard]] bool is_idle() const { return insiders_.empty() && !is_wake_up_due_; }

  /// Returns the threads that others may have to wait for. A thread may be there more than once.
  [[nodiscard]] std::span<const ThreadIndex> insiders() const { return insiders_; }

  /// The thread has announced this operation. If that leads to no last step, the thread is free.
  void note_pending(ThreadIndex thread, const Operation& operation);
  [[nodiscard]] bool forbids(ThreadIndex thread, ThreadKey key, const Operation& operation) const;
  void note_step(ThreadIndex thread, ThreadKey key, const Operation& operation);

  /// Returns whether a step has called for a wake-up since this was last asked.
  bool take_wake_up();
  /// Returns whether that is for a thread which is asleep before this operation.
  [[nodiscard]] bool wakes(const Operation& operation) const;

 private:
  struct Counts {
    std::uint64_t firsts = 0;
    std::uint64_t lasts = 0;
  };

  struct Touch {
    ThreadIndex thread;
    Footprint footprint;
  };

  /// It stands for the atomic region among the locks that a thread is inside.
  static constexpr std::uint64_t kRegion = 0;

  [[nodiscard]] std::uint8_t roles_of(StackHash stack_hash, EventKind kind) const;
  [[nodiscard]] std::uint8_t roles_of(const Operation& operation, ThreadKey key) const;
  [[nodiscard]] std::uint64_t object_of(const Operation& operation) const;
  [[nodiscard]] bool is_in_region(ThreadIndex thread) const;
  [[nodiscard]] bool intrudes(ThreadIndex thread, const Operation& operation,
                              std::uint8_t roles) const;
  [[nodiscard]] bool comes_too_early(const Operation& operation) const;
  void follow_region(ThreadIndex thread, const Operation& operation, std::uint8_t roles);
  void enter(ThreadIndex thread, std::uint64_t lock);
  void leave(ThreadIndex thread, auto is_left);

  const Constraint& constraint_;
  std::vector<ThreadIndex> insiders_;
  std::vector<std::uint64_t> locks_;  // what each of those is inside
  std::vector<Touch> touches_;        // of the threads in the region
  std::unordered_map<std::uint64_t, Counts> counts_;
  bool is_state_set_ = false;
  bool is_wake_up_due_ = false;
};

}  // namespace stressmin
