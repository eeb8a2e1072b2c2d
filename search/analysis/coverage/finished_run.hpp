#pragma once

#include <span>
#include <vector>

#include "search/analysis/event_log.hpp"

namespace stressmin {

/// An identity that means the same in every run and on every machine.
using Name = std::uint64_t;

/// A finished run, with the abstract identities of the noise paper's section 3.3.
///
/// An object is known by where it was allocated and its offset there, which also stands for its
/// type. A thread is known by where it was spawned and by the places of its first 20 steps. The
/// paper starts that afresh for each task of a pool, and so each call here is a thread of its own
/// kind.
class FinishedRun {
 public:
  explicit FinishedRun(const EventLog& log) : log_(log) {}

  // While the run goes on

  void begin_run();
  void add_origin(const Origin& origin);
  void add(const IndexedEvent& event);
  void add_wake(ThreadIndex waker, ThreadIndex woken);
  void end_run(std::span<const std::array<Time, 2>> races);

  // Afterwards

  [[nodiscard]] const EventLog& log() const { return log_; }
  [[nodiscard]] std::span<const IndexedEvent> events() const { return log_.events(); }
  [[nodiscard]] std::size_t thread_count() const { return threads_.size(); }
  [[nodiscard]] Name object_of(const IndexedEvent& event) const {
    return objects_[event.object].name;
  }
  [[nodiscard]] Name thread_of(const IndexedEvent& event) const {
    return stretches_[notes_[event.time].stretch].name;
  }

  /// Returns whether it reads or writes memory, other than a local variable that no other thread
  /// uses.
  [[nodiscard]] bool is_access(const IndexedEvent& event) const;

  /// Returns the event that woke the thread for this one, or 0.
  [[nodiscard]] Time waker_of(const IndexedEvent& event) const { return notes_[event.time].waker; }
  [[nodiscard]] bool has_woken(const IndexedEvent& event) const {
    return notes_[event.time].has_woken;
  }
  [[nodiscard]] bool ends_race(const IndexedEvent& event) const {
    return notes_[event.time].ends_race;
  }

  /// Returns the thread's event before this one, or its spawn.
  [[nodiscard]] Time previous_of(const IndexedEvent& event) const {
    return notes_[event.time].previous;
  }

 private:
  struct Object {
    Name name = 0;
    ThreadIndex only_user = kNone;  // of a local variable
    bool is_named = false;
  };

  /// One thread's events in one call, or outside all calls.
  struct Stretch {
    Name name = 0;
    std::uint32_t steps = 0;
    std::array<StackHash, 20> stack_hashes{};
  };

  struct ThreadState {
    Name type = 0;
    std::uint32_t outside = kNone;  // these two are stretches
    std::uint32_t inside = kNone;
    CallTag call = CallTag::outside;
    ThreadIndex woken_by = kNone;  // until that thread's event has come
    Time waker = 0;
  };

  struct Note {
    std::uint32_t stretch = 0;
    Time previous = 0;
    Time waker = 0;
    bool has_woken = false;
    bool ends_race = false;
  };

  ThreadState& state_of(ThreadIndex thread);
  void name_object(const IndexedEvent& event);
  std::uint32_t extend_stretch(const IndexedEvent& event);

  const EventLog& log_;
  std::vector<Origin> origins_;  // sorted by address
  std::vector<Object> objects_;
  std::vector<ThreadState> threads_;
  std::vector<Stretch> stretches_;
  std::vector<Note> notes_;
  std::vector<ThreadIndex> just_woken_;
};

}  // namespace stressmin
