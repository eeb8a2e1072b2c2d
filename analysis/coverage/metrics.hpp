#pragma once

#include <array>
#include <functional>

#include "analysis/coverage/finished_run.hpp"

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
using Measure = void(const Scene&, const TaskSink&);

constexpr std::uint64_t place_of(const Deed& deed) { return static_cast<std::uint64_t>(deed.site); }

/// As in Java, every atomic orders, whatever memory order it asks for.
inline bool acquires_object(const Deed& deed) {
  using enum EventKind;
  return deed.takes_lock() || deed.kind == atomic_load || deed.kind == atomic_update ||
         (!deed.failed() && (deed.kind == acquire || deed.kind == arrive));
}

inline bool releases_object(const Deed& deed) {
  using enum EventKind;
  return !deed.failed() &&
         (deed.kind == unlock || deed.kind == atomic_store || deed.kind == atomic_update ||
          deed.kind == release || deed.kind == arrive);
}

/// A set of identities as one part of a task, whatever their order and however often each comes.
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
  explicit HeldLocks(const Scene& scene) : held_(scene.thread_count()) {}

  /// Returns the deed that took the lock, if this one gives it up.
  const Deed* follow(const Deed& deed);

  [[nodiscard]] std::span<const Deed* const> of(ThreadIndex thread) const { return held_[thread]; }

 private:
  std::vector<std::vector<const Deed*>> held_;
};

}  // namespace stressmin
