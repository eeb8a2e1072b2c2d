#pragma once

#include <span>
#include <vector>

#include "analysis/event_log.hpp"

namespace stressmin {

/// An identity that means the same in every run and on every machine.
using Name = std::uint64_t;

/// A finished run, with the abstract identities of the noise paper's section 3.3.
///
/// An object is known by where it was allocated and its offset there, which also stands for its
/// type. A thread is known by where it was spawned and by the places of its first 20 steps. The
/// paper starts that afresh for each task of a pool, and so each call here is a thread of its own
/// kind.
class Scene {
 public:
  explicit Scene(const History& history) : history_(history) {}

  // While the run goes on

  void begin_run();
  void add_origin(const Origin& origin);
  void add(const Deed& deed);
  void add_wake(ThreadIndex waker, ThreadIndex woken);
  void end_run(std::span<const std::array<Time, 2>> races);

  // Afterwards

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] std::span<const Deed> deeds() const { return history_.deeds(); }
  [[nodiscard]] std::size_t thread_count() const { return threads_.size(); }
  [[nodiscard]] Name object_of(const Deed& deed) const { return objects_[deed.object].name; }
  [[nodiscard]] Name thread_of(const Deed& deed) const {
    return stretches_[notes_[deed.time].stretch].name;
  }

  /// Whether it reads or writes memory, other than a local variable that no other thread uses.
  [[nodiscard]] bool is_access(const Deed& deed) const;

  /// The deed that woke the thread for this one, or 0.
  [[nodiscard]] Time waker_of(const Deed& deed) const { return notes_[deed.time].waker; }
  [[nodiscard]] bool has_woken(const Deed& deed) const { return notes_[deed.time].has_woken; }
  [[nodiscard]] bool ends_race(const Deed& deed) const { return notes_[deed.time].ends_race; }

  /// The thread's deed before this one, or its spawn.
  [[nodiscard]] Time previous_of(const Deed& deed) const { return notes_[deed.time].previous; }

 private:
  struct Object {
    Name name = 0;
    ThreadIndex only_user = kNone;  // of a local variable
    bool is_named = false;
  };

  /// One thread's deeds in one call, or outside all calls.
  struct Stretch {
    Name name = 0;
    std::uint32_t steps = 0;
    std::array<Site, 20> sites{};
  };

  struct Actor {
    Name type = 0;
    std::uint32_t outside = kNone;  // these two are stretches
    std::uint32_t inside = kNone;
    CallTag call = CallTag::outside;
    ThreadIndex woken_by = kNone;  // until that thread's deed has come
    Time waker = 0;
  };

  struct Note {
    std::uint32_t stretch = 0;
    Time previous = 0;
    Time waker = 0;
    bool has_woken = false;
    bool ends_race = false;
  };

  Actor& actor(ThreadIndex thread);
  void name_object(const Deed& deed);
  std::uint32_t extend_stretch(const Deed& deed);

  const History& history_;
  std::vector<Origin> origins_;  // sorted by address
  std::vector<Object> objects_;
  std::vector<Actor> threads_;
  std::vector<Stretch> stretches_;
  std::vector<Note> notes_;
  std::vector<ThreadIndex> just_woken_;
};

}  // namespace stressmin
