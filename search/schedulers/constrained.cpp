// Keeps another scheduler from making the orderings that a plan's constraints forbid. This is how
// a cause is checked: if the failure still comes, the ordering was not its cause.

#include <algorithm>
#include <unordered_map>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/unheld.hpp"

namespace stressmin {
namespace {

/// A held thread goes on after so many steps of the others, or once they have been idle so often.
constexpr std::uint64_t kLongestConstraintHold = 1 << 16;
constexpr std::uint32_t kMostIdleDecisions = 64;

/// Follows one constraint through a run.
class ConstraintTracker {
 public:
  explicit ConstraintTracker(const Constraint& constraint) : constraint_(constraint) {
    for (const Constraint::Place& place : constraint.places) {
      if ((place.roles & ~Constraint::kInside) != 0) mask_ |= bit_of(place.key);
    }
  }

  /// Returns the threads that are between a first step and a last one.
  [[nodiscard]] std::span<const ThreadIndex> owners() const { return owners_; }

  /// The thread has announced this operation. If that leads to no last step, the thread is free.
  void note_pending(ThreadIndex thread, const Operation& operation) {
    if (owners_.empty() || std::ranges::count(owners_, thread) == 0) return;
    const bool goes_on = operation.kind != EventKind::finish &&
                         (roles_of(operation) & (Constraint::kInside | Constraint::kLast)) != 0;
    if (!goes_on) std::erase(owners_, thread);
  }

  [[nodiscard]] bool forbids(ThreadIndex thread, ThreadKey key, const Operation& operation) const {
    if (!may_have_a_role(operation)) return false;
    const std::uint8_t roles = roles_of(operation, key);
    if (constraint_.kind == Constraint::Kind::atomicity) {
      return (roles & (Constraint::kFirst | Constraint::kIntruder)) != 0 && !owners_.empty() &&
             std::ranges::count(owners_, thread) == 0;
    }
    if ((roles & Constraint::kFirst) == 0) return false;
    const auto found = counts_.find(object_of(operation));
    const Counts seen = found == counts_.end() ? Counts() : found->second;
    const Constraint::Occurrences& wanted = constraint_.occurrences;
    if (wanted.in_lockstep) return seen.lasts + wanted.first < seen.firsts + 1 + wanted.last;
    return seen.firsts + 1 >= wanted.first && seen.lasts < wanted.last;
  }

  void note_step(ThreadIndex thread, ThreadKey key, const Operation& operation) {
    if (!may_have_a_role(operation)) return;
    const std::uint8_t roles = roles_of(operation, key);
    const bool is_first = (roles & Constraint::kFirst) != 0;
    const bool is_last = (roles & Constraint::kLast) != 0;
    if (constraint_.kind == Constraint::Kind::order) {
      if (is_first) ++counts_[object_of(operation)].firsts;
      if (is_last) ++counts_[object_of(operation)].lasts;
    } else if (std::ranges::count(owners_, thread) == 0) {
      if (is_first) owners_.push_back(thread);
    } else if (is_last && (roles & Constraint::kInside) == 0) {
      std::erase(owners_, thread);
    }
  }

 private:
  struct Counts {
    std::uint64_t firsts = 0;
    std::uint64_t lasts = 0;
  };

  static std::uint64_t key_of(const Operation& operation) {
    return Constraint::Place::key_of(operation.stack_hash, operation.kind);
  }

  static std::uint64_t bit_of(std::uint64_t key) { return std::uint64_t{1} << (key >> 9) % 64; }

  [[nodiscard]] bool may_have_a_role(const Operation& operation) const {
    return (mask_ & bit_of(key_of(operation))) != 0;
  }

  [[nodiscard]] std::uint8_t roles_of(const Operation& operation) const {
    const auto found = std::ranges::lower_bound(constraint_.places, key_of(operation), {},
                                                &Constraint::Place::key);
    const bool is_known = found != constraint_.places.end() && found->key == key_of(operation);
    return is_known ? found->roles : std::uint8_t{Constraint::kInside};
  }

  [[nodiscard]] std::uint8_t roles_of(const Operation& operation, ThreadKey key) const {
    const Constraint::Occurrences& wanted = constraint_.occurrences;
    if (!wanted.by_thread) return roles_of(operation);
    return roles_of(operation) & ((key == wanted.first_thread ? Constraint::kFirst : 0) |
                                  (key == wanted.last_thread ? Constraint::kLast : 0));
  }

  [[nodiscard]] std::uint64_t object_of(const Operation& operation) const {
    return constraint_.occurrences.by_object ? operation.address : 0;
  }

  const Constraint& constraint_;
  std::uint64_t mask_ = 0;  // a Bloom filter of the places that matter outside an atomic region
  std::vector<ThreadIndex> owners_;
  std::unordered_map<std::uint64_t, Counts> counts_;
};

class ConstrainedScheduler final : public Scheduler {
 public:
  ConstrainedScheduler(std::unique_ptr<Scheduler> base, std::span<const Constraint> constraints)
      : base_(std::move(base)), trackers_(constraints.begin(), constraints.end()) {
    wants_stack_hashes_ = true;
  }

  [[nodiscard]] bool wants_location_ids() const override { return base_->wants_location_ids(); }

  void spawned(ThreadIndex thread, ThreadKey key) override {
    keys_.push_back(key);
    unheld_.add_thread();
    base_->spawned(thread, key);
  }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    unheld_.look_at(threads);
    for (ConstraintTracker& tracker : trackers_)
      tracker.note_pending(point.thread, threads.pending(point.thread));
    if (const ThreadIndex owner = owner_to_run(point, threads); owner != kNone)
      return accept(owner, threads) ? owner : kNone;

    if (!held_.empty()) review_holds(point, threads);
    ThreadIndex thread = kNone;
    do {
      if (thread != kNone) hold(thread, threads);
      if (!held_.empty() && unheld_.all_enabled().empty()) return end_standstill(threads);
      thread = ask_base(point);
    } while (thread != kNone && threads.enabled(thread) && is_forbidden(thread, threads) &&
             !is_held(thread));
    if (thread != kNone) note_step(thread, threads);
    return thread;
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    note_step(due, threads);
    base_->revoke_granted_steps();
    return base_->accept(due, threads);
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& threads) override {
    return base_->choose(choice, threads);
  }

  /// The successor needs the constraints too, so it takes the place of the base.
  std::unique_ptr<Scheduler> long_run_scheduler() override {
    if (std::unique_ptr<Scheduler> successor = base_->long_run_scheduler())
      base_ = std::move(successor);
    return nullptr;
  }

 private:
  struct Hold {
    ThreadIndex thread;
    std::uint64_t since;
  };

  [[nodiscard]] ThreadIndex owner_to_run(const Point& point, const Threads& threads) const {
    for (const ConstraintTracker& tracker : trackers_) {
      for (const ThreadIndex owner : tracker.owners()) {
        if (owner == point.thread ? !point.gives_way()
                                  : threads.enabled(owner) && !threads.spinning(owner))
          return owner;
      }
    }
    return kNone;
  }

  [[nodiscard]] bool is_forbidden(ThreadIndex thread, const Threads& threads) const {
    return thread != excused_ && std::ranges::any_of(trackers_, [&](const ConstraintTracker& each) {
             return each.forbids(thread, keys_[thread], threads.pending(thread));
           });
  }

  [[nodiscard]] bool is_held(ThreadIndex thread) const {
    return std::ranges::count(held_, thread, &Hold::thread) > 0;
  }

  void hold(ThreadIndex thread, const Threads& threads) {
    held_.push_back({thread, threads.steps()});
    unheld_.set_held(thread, true);
    base_->revoke_granted_steps();
  }

  void release(ThreadIndex thread) {
    if (std::erase_if(held_, [&](Hold each) { return each.thread == thread; }) == 0) return;
    unheld_.set_held(thread, false);
    idle_decisions_ = 0;
    base_->revoke_granted_steps();
  }

  /// Lets go the threads that have no reason to wait any more, and one that has waited too long.
  void review_holds(const Point& point, const Threads& threads) {
    idle_decisions_ += point.can_continue && point.gives_way() ? 1 : 0;
    if (idle_decisions_ > kMostIdleDecisions ||
        threads.steps() - held_.front().since > kLongestConstraintHold)
      excused_ = held_.front().thread;
    for (std::size_t i = held_.size(); i-- > 0;) {
      if (!is_forbidden(held_[i].thread, threads)) release(held_[i].thread);
    }
  }

  /// Only held threads can run. The step that they wait for may come from a thread that sleeps.
  ThreadIndex end_standstill(const Threads& threads) {
    ThreadIndex thread = threads.next_deadline();
    if (thread == kNone || ++idle_decisions_ > kMostIdleDecisions) {
      thread = std::ranges::find_if(held_, [&](Hold each) {
                 return threads.enabled(each.thread);
               })->thread;
    }
    return accept(thread, threads) ? thread : kNone;
  }

  ThreadIndex ask_base(Point point) {
    if (held_.empty() && point.can_continue && !point.spinning && !point.yielded &&
        !point.waiting && base_->take_granted_step())
      return point.thread;
    point.can_continue &= !is_held(point.thread);
    return base_->next(point, unheld_);
  }

  void note_step(ThreadIndex thread, const Threads& threads) {
    if (!held_.empty()) release(thread);
    if (thread == excused_) excused_ = kNone;
    if (!threads.enabled(thread)) return;  // Its deadline comes first.
    for (ConstraintTracker& tracker : trackers_)
      tracker.note_step(thread, keys_[thread], threads.pending(thread));
  }

  std::unique_ptr<Scheduler> base_;
  std::vector<ConstraintTracker> trackers_;
  std::vector<ThreadKey> keys_;
  Unheld unheld_;
  std::vector<Hold> held_;
  ThreadIndex excused_ = kNone;  // It may take its next step, forbidden or not.
  std::uint32_t idle_decisions_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> with_constraints(std::unique_ptr<Scheduler> base, const Plan& plan) {
  if (plan.schedule.constraints.empty()) return base;
  return std::make_unique<ConstrainedScheduler>(std::move(base), plan.schedule.constraints);
}

}  // namespace stressmin
