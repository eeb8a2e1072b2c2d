#pragma once

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>

#include "replay/operation.hpp"
#include "replay/plan/constraint.hpp"

namespace stressmin {

/// Follows one constraint through a run, and says at which arrivals it holds a thread.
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

}  // namespace stressmin
