#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "replay/analysis_event.hpp"
#include "replay/conflict.hpp"
#include "search/analysis/object_table.hpp"

namespace stressmin {

/// An event's position in its run, from 1. The analyses remember events by it, and 0 is none.
using Time = std::uint32_t;

/// An event, and where it stands in its run.
struct IndexedEvent : AnalysisEvent {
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

  /// Returns whether it is an access that a detector may report.
  [[nodiscard]] bool is_checked_access() const {
    return size != 0 && visibility != Visibility::quiet;
  }

  [[nodiscard]] Footprint footprint() const { return footprint_of(*this, failed()); }
};

/// What all analyses need to know of the run so far: its events, its objects, who holds which
/// locks, and which thread came from which.
class EventLog {
 public:
  static constexpr std::uint64_t kWordSize = 8;

  void clear(std::size_t most_events = SIZE_MAX);
  void add_thread(ThreadKey key);
  const IndexedEvent& add(const AnalysisEvent& incoming);
  void forget(std::uint64_t address, std::uint64_t size) { objects_.forget(address, size); }

  /// Analyzing a run takes about 100 bytes for each event and object, so it has to end somewhere.
  [[nodiscard]] bool is_full() const {
    return events_.size() >= most_events_ || objects_.count() >= kMostObjects;
  }

  const IndexedEvent& operator[](Time time) const { return events_[time]; }
  [[nodiscard]] std::span<const IndexedEvent> events() const {
    return std::span(events_).subspan(1);
  }
  [[nodiscard]] ThreadKey key_of(ThreadIndex thread) const { return threads_[thread].key; }

  /// Returns when the thread last did something before the newest event, or was spawned.
  [[nodiscard]] Time latest_before_now(ThreadIndex thread) const {
    return threads_[thread].previous;
  }

  /// Returns when the thread took each of the locks that it holds, the outermost first.
  [[nodiscard]] std::span<const Time> locks_of(ThreadIndex thread) const {
    return threads_[thread].locks;
  }

  /// If the newest event is an unlock: when that lock was taken, or 0.
  [[nodiscard]] Time lock_just_released() const { return released_; }

  /// Returns whether spawns and joins alone put `earlier` before `later`, so that no schedule swaps
  /// them.
  [[nodiscard]] bool must_precede(const IndexedEvent& earlier, const IndexedEvent& later) const;

  /// Returns where the thread of `event` must wait if `other` is to come first: before the lock
  /// that both hold, or else at the event itself.
  [[nodiscard]] LocationId approach_to(const IndexedEvent& event, const IndexedEvent& other) const;

  /// Calls `visit` with each of the first `most` aligned words that an event touches.
  void for_each_word(const IndexedEvent& event, std::uint64_t most, auto visit) {
    const std::uint64_t first = event.address / kWordSize;
    const std::uint64_t last = (event.address + std::max(event.size, 1U) - 1) / kWordSize;
    for (std::uint64_t word = first; word <= last && word - first < most && !is_full(); ++word) {
      visit(word * kWordSize == event.address ? event.object : objects_.at(word * kWordSize));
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

  std::size_t most_events_ = 0;
  std::vector<IndexedEvent> events_;
  std::vector<Life> threads_;  // kept from run to run
  std::uint32_t thread_count_ = 0;
  ObjectTable objects_;
  Time released_ = 0;
};

}  // namespace stressmin
