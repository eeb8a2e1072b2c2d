#include "replay/dispatch/constraint_tracker.hpp"

#include <algorithm>
#include <utility>

namespace stressmin {
namespace {

/// A region guards only what it has touched first. That bounds the cost of the others' steps.
constexpr std::size_t kMostTouches = 256;

bool is_in_region_with(std::uint8_t roles) {
  return (roles & (Constraint::kInside | Constraint::kLast)) != 0;
}

}  // namespace

void ConstraintTracker::leave(ThreadIndex thread, auto is_left) {
  for (std::size_t index = insiders_.size(); index-- > 0;) {
    if (insiders_[index] != thread || !is_left(locks_[index])) continue;
    if (locks_[index] == kRegion)
      std::erase_if(touches_, [&](const Touch& touch) { return touch.thread == thread; });
    insiders_.erase(insiders_.begin() + static_cast<std::ptrdiff_t>(index));
    locks_.erase(locks_.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

void ConstraintTracker::enter(ThreadIndex thread, std::uint64_t lock) {
  insiders_.push_back(thread);
  locks_.push_back(lock);
}

void ConstraintTracker::note_pending(ThreadIndex thread, const Operation& operation) {
  if (insiders_.empty()) return;
  leave(thread, [&](std::uint64_t lock) {
    return operation.kind == EventKind::finish ||
           (lock == kRegion && !is_in_region_with(roles_of(operation.stack_hash, operation.kind)));
  });
}

bool ConstraintTracker::forbids(ThreadIndex thread, ThreadKey key,
                                const Operation& operation) const {
  switch (constraint_.kind) {
    case Constraint::Kind::atomicity:
      return !insiders_.empty() && intrudes(thread, operation, roles_of(operation, key));
    case Constraint::Kind::order:
      return (roles_of(operation, key) & Constraint::kFirst) != 0 && comes_too_early(operation);
    case Constraint::Kind::passing_state:
      return is_state_set_ && (roles_of(operation, key) & Constraint::kIntruder) != 0;
    case Constraint::Kind::wake_up: break;
  }
  return false;
}

bool ConstraintTracker::intrudes(ThreadIndex thread, const Operation& operation,
                                 std::uint8_t roles) const {
  if (is_in_region(thread)) return false;
  for (std::size_t index = 0; index < insiders_.size(); ++index) {
    const unsigned kept_out = locks_[index] == kRegion
                                  ? Constraint::kFirst | Constraint::kIntruder | Constraint::kRival
                                  : Constraint::kFirst;
    if (insiders_[index] != thread && (roles & kept_out) != 0) return true;
  }
  return has_object(operation.kind) && operation.kind != EventKind::unlock &&
         std::ranges::any_of(touches_, [&](const Touch& touch) {
           return conflict(touch.footprint, footprint_of(operation));
         });
}

bool ConstraintTracker::comes_too_early(const Operation& operation) const {
  const auto found = counts_.find(object_of(operation));
  const Counts seen = found == counts_.end() ? Counts() : found->second;
  const Constraint::Occurrences& wanted = constraint_.occurrences;
  if (wanted.in_lockstep) return seen.lasts + wanted.first < seen.firsts + 1 + wanted.last;
  return seen.firsts + 1 >= wanted.first && seen.lasts < wanted.last;
}

void ConstraintTracker::note_step(ThreadIndex thread, ThreadKey key, const Operation& operation) {
  const std::uint8_t roles = roles_of(operation, key);
  switch (constraint_.kind) {
    case Constraint::Kind::atomicity: follow_region(thread, operation, roles); break;
    case Constraint::Kind::order:
      if ((roles & Constraint::kFirst) != 0) ++counts_[object_of(operation)].firsts;
      if ((roles & Constraint::kLast) != 0) ++counts_[object_of(operation)].lasts;
      break;
    case Constraint::Kind::passing_state:
      if ((roles & (Constraint::kFirst | Constraint::kLast)) != 0)
        is_state_set_ = (roles & Constraint::kFirst) != 0;
      break;
    case Constraint::Kind::wake_up: is_wake_up_due_ |= (roles & Constraint::kFirst) != 0; break;
  }
}

void ConstraintTracker::follow_region(ThreadIndex thread, const Operation& operation,
                                      std::uint8_t roles) {
  const bool waits = operation.kind == EventKind::wait;
  if (waits || operation.kind == EventKind::unlock) {
    leave(thread, [&](std::uint64_t lock) {
      return lock != kRegion && (waits || lock == operation.address);
    });
  } else if ((roles & Constraint::kRival) != 0) {
    enter(thread, operation.address);
  }

  if (!is_in_region(thread)) {
    if ((roles & Constraint::kFirst) == 0) return;
    enter(thread, kRegion);
  } else if ((roles & (Constraint::kLast | Constraint::kInside)) == Constraint::kLast) {
    return leave(thread, [](std::uint64_t lock) { return lock == kRegion; });
  }
  // A thread that waits needs the others to change what it has seen.
  if (waits) {
    std::erase_if(touches_, [&](const Touch& touch) { return touch.thread == thread; });
  } else if (has_object(operation.kind) && touches_.size() < kMostTouches) {
    touches_.push_back({thread, footprint_of(operation)});
  }
}

bool ConstraintTracker::take_wake_up() { return std::exchange(is_wake_up_due_, false); }

bool ConstraintTracker::wakes(const Operation& operation) const {
  return (operation.awaits & kAwaitsWake) != 0 &&
         (roles_of(operation.stack_hash, EventKind::wait) & Constraint::kLast) != 0;
}

bool ConstraintTracker::is_in_region(ThreadIndex thread) const {
  for (std::size_t index = 0; index < insiders_.size(); ++index) {
    if (insiders_[index] == thread && locks_[index] == kRegion) return true;
  }
  return false;
}

std::uint8_t ConstraintTracker::roles_of(StackHash stack_hash, EventKind kind) const {
  const std::uint64_t key = Constraint::Place::key_of(stack_hash, kind);
  const auto found = std::ranges::lower_bound(constraint_.places, key, {}, &Constraint::Place::key);
  const bool is_known = found != constraint_.places.end() && found->key == key;
  return is_known ? found->roles : std::uint8_t{Constraint::kInside};
}

std::uint8_t ConstraintTracker::roles_of(const Operation& operation, ThreadKey key) const {
  const std::uint8_t roles = roles_of(operation.stack_hash, operation.kind);
  const Constraint::Occurrences& wanted = constraint_.occurrences;
  if (!wanted.by_thread) return roles;
  return roles & ((key == wanted.first_thread ? Constraint::kFirst : 0) |
                  (key == wanted.last_thread ? Constraint::kLast : 0));
}

std::uint64_t ConstraintTracker::object_of(const Operation& operation) const {
  return constraint_.occurrences.by_object ? operation.address : 0;
}

}  // namespace stressmin
