#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "trace/cause.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {

/// Some events, the last first. Clang 14 cannot compile the views of libstdc++ 12.
struct Backwards {
  [[nodiscard]] auto begin() const { return events.rbegin(); }
  [[nodiscard]] auto end() const { return events.rend(); }

  std::span<const std::uint32_t> events;
};

/// The kept events of a run, indexed by thread, by address and by the locks that are held. Events
/// are known by their indices, and a query that finds none returns kNone.
class IndexedRun {
 public:
  /// The run's places must be resolved, and it must outlive this.
  explicit IndexedRun(const Run& run);

  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] const Event& operator[](std::uint32_t event) const { return run_.events[event]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(links_.size()); }

  // These stay in one thread.
  [[nodiscard]] std::uint32_t previous(std::uint32_t event) const { return links_[event].previous; }
  [[nodiscard]] std::uint32_t next(std::uint32_t event) const { return links_[event].next; }
  [[nodiscard]] std::uint32_t last_of(ThreadIndex thread) const { return lasts_[thread]; }

  /// Returns the first of `event` and the thread's steps before it that `is_wanted`, going back.
  [[nodiscard]] std::uint32_t own_before(std::uint32_t event, auto is_wanted) const {
    while (event != kNone && !is_wanted(run_.events[event])) event = previous(event);
    return event;
  }
  [[nodiscard]] std::uint32_t own_after(std::uint32_t event, auto is_wanted) const {
    while (event != kNone && !is_wanted(run_.events[event])) event = next(event);
    return event;
  }

  /// Returns the events in [begin, end) whose object begins in the same word as this address.
  [[nodiscard]] std::span<const std::uint32_t> uses_of(std::uint64_t address,
                                                       std::uint32_t begin = 0,
                                                       std::uint32_t end = kNone) const;
  [[nodiscard]] std::uint32_t use_before(std::uint64_t address, std::uint32_t end,
                                         auto is_wanted) const {
    return first_of(Backwards{uses_of(address, 0, end)}, is_wanted);
  }
  [[nodiscard]] std::uint32_t use_from(std::uint64_t address, std::uint32_t begin,
                                       auto is_wanted) const {
    return first_of(uses_of(address, begin), is_wanted);
  }

  /// Returns the events in [begin, end) that conflict with `step` in more than taking the same
  /// lock, in their order. The step may be one of another run.
  [[nodiscard]] std::vector<std::uint32_t> conflicts_of(const Event& step, std::uint32_t begin,
                                                        std::uint32_t end) const;

  /// Returns the events at which its thread has taken the locks that it holds just before the
  /// event, the oldest first. In a long run, those from before a gap are missing.
  [[nodiscard]] std::span<const std::uint32_t> locks_at(std::uint32_t event) const {
    return lock_sets_[links_[event].locks];
  }
  /// Returns the one of those that is of this lock.
  [[nodiscard]] std::uint32_t lock_at(std::uint32_t event, std::uint64_t lock) const;

  /// Returns whether some chain of synchronization may lead from the one event to the other.
  [[nodiscard]] bool may_be_ordered(std::uint32_t early, std::uint32_t late) const;

  /// Returns the user's frames of a step, without those of wrappers.
  [[nodiscard]] Frames frames_of(const CallStack& stack, EventKind kind) const;
  [[nodiscard]] Frames frames_of(const CriticalStep& step) const {
    return frames_of(step.call_stack, step.kind);
  }
  [[nodiscard]] Frames frames_of(std::uint32_t event) const;

  /// The run must be annotated for this.
  [[nodiscard]] CriticalStep step(std::uint32_t event) const { return step_at(run_, event); }

 private:
  struct Links {
    std::uint32_t previous = kNone;
    std::uint32_t next = kNone;
    std::uint32_t locks = 0;  // in `lock_sets_`
  };

  [[nodiscard]] std::uint32_t first_of(const auto& events, auto is_wanted) const {
    const auto found = std::ranges::find_if(
        events, [&](std::uint32_t event) { return is_wanted(run_.events[event]); });
    return found == events.end() ? kNone : *found;
  }

  const Run& run_;
  std::vector<Links> links_;
  std::vector<std::uint32_t> lasts_;
  std::vector<std::vector<std::uint32_t>> lock_sets_;
  std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> by_word_;
  std::vector<std::uint32_t> wide_;  // frees, copies and fills
  mutable std::optional<Wrappers> wrappers_;
};

/// Returns whether the two conflict in more than taking the same lock.
bool conflict_in_data(const Event& a, const Event& b);

/// Returns whether the event has changed a variable.
inline bool changes_variable(const Event& event) {
  return accesses_memory(event.kind) && modifies_object(event);
}

/// Returns whether the event is the one with which a thread goes on from a wait.
inline bool ends_wait(const Event& event) {
  return event.kind == EventKind::reenter || event.kind == EventKind::wake ||
         (event.kind == EventKind::acquire && modifies_object(event));
}

/// Returns whether the step can wake a thread that waits on its object.
constexpr bool is_notify(EventKind kind) {
  return kind == EventKind::notify || kind == EventKind::notify_all || kind == EventKind::release;
}

}  // namespace stressmin
