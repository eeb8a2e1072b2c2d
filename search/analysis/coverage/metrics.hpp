#pragma once

#include <array>
#include <functional>

#include "search/analysis/coverage/finished_run.hpp"

// The coverage metrics of Fiedor, Hrubá, Křena, Letko, Ur and Vojnar, "Advances in Noise-based
// Testing of Concurrent Software", sections 3.1 and 3.2. Each lists the tasks that a run covers.

namespace stressmin {

struct Task {
  std::array<std::uint64_t, 4> parts{};
  std::array<Name, 2> threads{};  // these count only in the starred form
  std::uint32_t weight = 1;

  auto operator<=>(const Task&) const = default;
};

using TaskSink = std::function<void(const Task&)>;
using Measure = void(const FinishedRun&, const TaskSink&);

constexpr std::uint64_t stack_hash_of(const IndexedEvent& event) {
  return static_cast<std::uint64_t>(event.stack_hash);
}

/// As in Java, every atomic orders, whatever memory order it asks for.
inline bool acquires_object(const IndexedEvent& event) {
  using enum EventKind;
  return event.takes_lock() || event.kind == atomic_load || event.kind == atomic_update ||
         (!event.failed() && (event.kind == acquire || event.kind == arrive));
}

inline bool releases_object(const IndexedEvent& event) {
  using enum EventKind;
  return !event.failed() &&
         (event.kind == unlock || event.kind == atomic_store || event.kind == atomic_update ||
          event.kind == release || event.kind == arrive);
}

/// Returns a set of identities as one part of a task, whatever their order and however often each
/// comes.
std::uint64_t name_of_set(std::span<Name> members);

// accesses.cpp

Measure measure_concur_pairs;  // place, next place, whether another thread is there
Measure measure_du_pairs;      // variable, place of a write, place of another thread's read of it
Measure measure_avio;          // two places of one thread, the last of another between, variable

enum class EraserState : std::uint8_t {
  virgin,
  exclusive,
  exclusive_again,
  shared,
  modified,
  race
};
Measure measure_eraser;  // place, variable, and the EraserState and lockset that the access finds

// synchronization.cpp

enum class SyncMode : std::uint8_t {
  visited,
  blocked,
  blocking,
  refused,
  woke_some,
  woke_none,
  waited_again
};
Measure measure_sync;      // place, SyncMode
Measure measure_goodlock;  // the places of an outer and an inner lock, and those locks
Measure measure_hb_pairs;  // a place, another thread's place that comes after it, and through what

// goldilocks.cpp

enum class GoldiState : std::uint8_t { same_thread, same_lock, lockset, error };
Measure measure_goldilock;     // place, variable, lockset
Measure measure_goldilock_sc;  // place, variable, GoldiState, and the lockset if that decides

/// The locks that each thread holds, as one goes through a run.
class HeldLocks {
 public:
  explicit HeldLocks(const FinishedRun& run) : held_(run.thread_count()) {}

  /// Returns the event that took the lock, if this one gives it up.
  const IndexedEvent* follow(const IndexedEvent& event);

  [[nodiscard]] std::span<const IndexedEvent* const> of(ThreadIndex thread) const {
    return held_[thread];
  }

 private:
  std::vector<std::vector<const IndexedEvent*>> held_;
};

}  // namespace stressmin
