#pragma once

#include <optional>
#include <span>
#include <vector>

#include "replay/plan/dpor.hpp"
#include "replay/scheduler.hpp"

namespace stressmin::dpor {

/// Turns waiting loops into waits, without which the tree of runs would have no end.
///
/// A thread that has made a *lap*, in which it changed nothing, is *parked* for the rest of the
/// run. If another thread then writes what the lap has read, the parked one is *stale* and the run
/// is redundant: the write races with the lap's read, and the reversed run has one lap fewer.
///
/// That loses nothing if the thread's registers and stack are the same after the lap as before. A
/// loop that counts its laps is parked after a few as well, but only *loosely*: it goes on once no
/// other thread can, and if it turns stale instead, its later laps have not been covered. Another
/// run then lets it make all of them at once, unless the loop is known to have no end.
class LapWatcher {
 public:
  /// The state is compared from the first lap on only at `known_polls`, since that is costly.
  explicit LapWatcher(std::span<const LocationId> known_polls) : known_polls_(known_polls) {}

  void add_thread() { laps_.emplace_back(); }

  /// The running thread has come to a scheduling point, and may be parked there.
  void arrive(const Point& point, const Threads& threads);
  void note_event(const AnalysisEvent& event, const Threads& threads);
  /// The thread has done what no wait does.
  void note_effect(ThreadIndex thread);
  /// The thread has got a value that its next lap need not get, such as the time.
  void note_input(ThreadIndex thread) { ++laps_[thread].inputs; }

  /// Lets the thread go on until its loop ends, or the engine knows it to be a wait.
  void release(ThreadIndex thread);

  [[nodiscard]] ThreadMask parked() const { return parked_; }
  [[nodiscard]] ThreadMask stale() const { return stale_; }
  [[nodiscard]] ThreadMask loose() const { return loose_; }
  /// Returns those that the engine has found waiting. What their laps read is not known here.
  [[nodiscard]] ThreadMask waiting() const { return waiting_; }
  /// Returns the loosely parked threads whose loop may still end by itself.
  [[nodiscard]] ThreadMask releasable() const { return loose_ & ~stale_ & ~waiting_; }

  /// Returns whether the thread has been released, and is still in its loop.
  [[nodiscard]] bool spins_on(ThreadIndex thread) const { return laps_[thread].spins_on; }

  /// Returns the special place that says that the loop in which the thread was last parked has no
  /// end of its own. It differs from that of the poll.
  [[nodiscard]] LocationId endless_place(ThreadIndex thread) const {
    return LocationId{static_cast<std::uint32_t>(laps_[thread].parked_at) + 1};
  }
  [[nodiscard]] bool may_end_by_itself(ThreadIndex thread) const;

  /// Returns whether a thread has tried a lock that another takes and gives up in each of its laps.
  /// It could then count those laps.
  [[nodiscard]] bool has_hidden_a_lock() const;

  /// Returns a poll that should be known, and is not.
  [[nodiscard]] std::optional<LocationId> new_poll() const { return new_poll_; }

 private:
  /// A step that a thread has come to since it last changed anything.
  struct Arrival {
    std::uint64_t key = 0;     // a hash of its place, kind and address
    std::uint64_t state = 0;   // of the thread, or 0
    std::uint64_t lap = 0;     // a hash of the keys since the last arrival at the same step
    std::uint32_t laps = 0;    // that were the same in a row
    std::uint32_t inputs = 0;  // so far
    std::int32_t locks = 0;    // that it held
    bool yields = false;
    std::uint64_t unlocked = 0;  // the address of the lock, if it gives one up
    Touch polled{.size = 0};
  };

  struct Laps {
    std::vector<Arrival> arrivals;
    std::uint32_t inputs = 0;
    std::int32_t locks = 0;
    std::vector<std::uint64_t> tried_locks;
    LocationId parked_at = LocationId::none;
    bool is_released = false;
    bool spins_on = false;
    bool has_lagged = false;
  };

  void park(ThreadIndex thread, bool is_loose);
  void note_write(ThreadIndex writer, const Touch& touch, bool is_of_a_lock);

  std::span<const LocationId> known_polls_;
  std::vector<Laps> laps_;
  ThreadMask parked_ = 0;
  ThreadMask stale_ = 0;
  ThreadMask loose_ = 0;
  ThreadMask waiting_ = 0;
  std::optional<LocationId> new_poll_;
};

}  // namespace stressmin::dpor
