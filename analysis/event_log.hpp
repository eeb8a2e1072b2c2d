#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/object_table.hpp"
#include "schedule/analysis_event.hpp"
#include "schedule/conflict.hpp"

namespace stressmin {

/// An action's position in its run, from 1. The analyses remember actions by it, and 0 is none.
using Time = std::uint32_t;

/// An action, and where it stands in its run.
struct Deed : Action {
  Time time = 0;
  ObjectIndex object = 0;
  Time outer_lock = 0;  // when its thread took the first of the locks that it holds
  Time inner_lock = 0;  // and the last

  [[nodiscard]] bool failed() const { return (flags & kFailed) != 0; }
  [[nodiscard]] bool is_atomic() const { return size != 0 && is_atomic_access(kind); }
  [[nodiscard]] bool may_be_atomic() const {
    return is_atomic() || (is_plain_access(kind) && order >= MemoryOrder::consume &&
                           order <= MemoryOrder::acq_rel);
  }
  [[nodiscard]] bool updates() const {
    return (kind == EventKind::write && order == MemoryOrder::acq_rel) ||
           (kind == EventKind::atomic_update && !failed());
  }
  [[nodiscard]] bool only_reads() const { return !footprint().modifies; }
  [[nodiscard]] bool takes_lock() const {
    return !failed() && (stressmin::takes_lock(kind) || kind == EventKind::reenter);
  }
  [[nodiscard]] bool is_shared() const {
    return kind == EventKind::lock_shared || (flags & kShared) != 0;
  }

  /// Whether it is an access that a detector may report.
  [[nodiscard]] bool is_checked_access() const {
    return size != 0 && visibility != Visibility::quiet;
  }

  [[nodiscard]] Footprint footprint() const { return footprint_of(*this, failed()); }
};

/// What all analyses need to know of the run so far: its actions, its objects, who holds which
/// locks, and which thread came from which.
class History {
 public:
  static constexpr std::uint64_t kWordSize = 8;

  void clear(std::size_t most_deeds = SIZE_MAX);
  void add_thread(ThreadKey key);
  const Deed& add(const Action& action);
  void forget(std::uint64_t address, std::uint64_t size) { objects_.forget(address, size); }

  /// Watching a run takes about 100 bytes for each action and object, so it has to end somewhere.
  [[nodiscard]] bool is_full() const {
    return deeds_.size() >= most_deeds_ || objects_.count() >= kMostObjects;
  }

  const Deed& operator[](Time time) const { return deeds_[time]; }
  [[nodiscard]] std::span<const Deed> deeds() const { return std::span(deeds_).subspan(1); }
  [[nodiscard]] ThreadKey key_of(ThreadIndex thread) const { return threads_[thread].key; }

  /// When the thread last did something before the newest deed, or was spawned.
  [[nodiscard]] Time latest_before_now(ThreadIndex thread) const {
    return threads_[thread].previous;
  }

  /// When the thread took each of the locks that it holds, the outermost first.
  [[nodiscard]] std::span<const Time> locks_of(ThreadIndex thread) const {
    return threads_[thread].locks;
  }

  /// If the newest deed is an unlock: when that lock was taken, or 0.
  [[nodiscard]] Time lock_just_released() const { return released_; }

  /// Whether spawns and joins alone put `earlier` before `later`, so that no schedule swaps them.
  [[nodiscard]] bool must_precede(const Deed& earlier, const Deed& later) const;

  /// Where the thread of `deed` must wait if `other` is to come first: before the lock that both
  /// hold, or else at the deed itself.
  [[nodiscard]] Spot approach_to(const Deed& deed, const Deed& other) const;

  /// Calls `visit` with each of the first `most` aligned words that a deed touches.
  void for_each_word(const Deed& deed, std::uint64_t most, auto visit) {
    const std::uint64_t first = deed.address / kWordSize;
    const std::uint64_t last = (deed.address + std::max(deed.size, 1U) - 1) / kWordSize;
    for (std::uint64_t word = first; word <= last && word - first < most && !is_full(); ++word) {
      visit(word * kWordSize == deed.address ? deed.object : objects_.at(word * kWordSize));
    }
  }

 private:
  static constexpr std::size_t kMostObjects = 1 << 21;

  struct Life {
    ThreadKey key = ThreadKey::main;
    Time spawned = 0;
    Time joined = 0;
    Time latest = 0;
    Time previous = 0;
    std::vector<Time> locks;
  };

  std::size_t most_deeds_ = 0;
  std::vector<Deed> deeds_;
  std::vector<Life> threads_;  // kept from run to run
  std::uint32_t thread_count_ = 0;
  ObjectTable objects_;
  Time released_ = 0;
};

}  // namespace stressmin
