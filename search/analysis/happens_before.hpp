#pragma once

#include <array>
#include <vector>

#include "search/analysis/event_log.hpp"

namespace stressmin {

/// The happens-before order of C++, by vector clocks.
///
/// A clock holds, for each thread, the Time of its latest event that is known to have happened. So
/// a event needs no stamp but its own time. An atomic's clock is what a load of it may acquire: a
/// store replaces it, and an update adds to it, which is how a release sequence goes on. A relaxed
/// operation passes on or takes in only what a fence of its thread has made, or will make, count.
/// An access with a lag uses the clock of the older store that it reads, or goes in after.
class HappensBefore {
 public:
  explicit HappensBefore(const EventLog& log) : log_(log) {}

  void clear(bool keeps_older_stores = false);

  /// The two halves of an event. What it accesses is checked in between.
  void acquire_for(const IndexedEvent& event);
  void release_for(const IndexedEvent& event);

  void wake(ThreadIndex waker, ThreadIndex woken);

  /// Returns whether the event happens before all that the thread does from now on.
  [[nodiscard]] bool precedes(const IndexedEvent& event, ThreadIndex thread) const {
    return event.thread == thread || event.time <= latest_known(event.thread, thread);
  }

  /// Returns the time of the latest event of `other` that happens before the thread's next.
  [[nodiscard]] Time latest_known(ThreadIndex other, ThreadIndex thread) const {
    const std::vector<Time>& clock = clocks_[threads_[thread].now];
    return other < clock.size() ? clock[other] : 0;
  }

  /// Returns the time of the thread's latest release fence, or 0.
  [[nodiscard]] Time fenced_at(ThreadIndex thread) const { return threads_[thread].fenced_at; }

  /// Thousands of threads with as many objects have outgrown the memory for clocks.
  [[nodiscard]] bool is_full() const { return cells_ > kMostCells; }

 private:
  static constexpr std::size_t kMostCells = std::size_t{1} << 27;

  /// An index into `clocks_`. The clock at 0 stays empty.
  using Clock = std::uint32_t;

  struct ThreadClocks {
    Clock now = 0;
    Clock at_release_fence = 0;
    Clock for_acquire_fence = 0;
    Time fenced_at = 0;
  };

  struct ObjectClocks {
    Clock released = 0;
    Clock released_by_readers = 0;
    Clock signalled = 0;  // by a semaphore, a barrier or an annotation, which no store undoes
    ThreadIndex head = kMainThread;              // of the release sequence
    std::array<Clock, kStoresKept - 1> older{};  // `released` of the stores before the newest
  };

  ThreadClocks& clocks_of(ThreadIndex thread);
  void join(Clock& into, Clock from);
  void acquire_into(Clock& clock, const ObjectClocks& object, std::uint8_t lag = 0);
  Clock& insert_older(ObjectClocks& atomic, std::uint8_t position, Clock source);
  void release_atomic(const IndexedEvent& event, ThreadClocks& thread);
  void make(Clock& clock, std::size_t size);

  const EventLog& log_;
  std::vector<std::vector<Time>> clocks_;  // kept from run to run
  Clock clock_count_ = 0;
  std::size_t cells_ = 0;
  bool has_library_stores_ = false;
  bool keeps_older_stores_ = false;
  std::vector<ThreadClocks> threads_;
  PerObject<ObjectClocks> objects_;
};

}  // namespace stressmin
