// The metrics of GoldiLocks (Elmas, Qadeer and Tasiran). A variable's lockset begins as the thread
// that last accessed it. It then takes in each lock or atomic that a member releases, and each
// thread that acquires a member, is spawned or woken by one, or joins one.

#include <algorithm>

#include "search/analysis/coverage/metrics.hpp"

namespace stressmin {
namespace {

/// A set that has grown for this long says nothing new, and going on would take quadratic time.
constexpr std::size_t kMostUpdates = 64;

/// These weights, by GoldiState, are those of the noise paper's section 5.5.1.
constexpr auto kWeights = std::to_array<std::uint32_t>({1, 5, 5, 10});

/// Works out locksets lazily, from the list of synchronizations.
class Locksets {
 public:
  explicit Locksets(const FinishedRun& run) : run_(run), threads_(run.thread_count()) {}

  void follow(const IndexedEvent& event) {
    const bool starts_or_joins = event.kind == EventKind::start || event.kind == EventKind::join;
    if (starts_or_joins || acquires_object(event) || releases_object(event) ||
        run_.waker_of(event) != 0)
      updates_.push_back(&event);
  }

  /// Now, of a variable whose last access was this.
  std::uint64_t since(const IndexedEvent* access) {
    if (access == nullptr) return 0;
    ++epoch_;
    names_.assign(1, run_.thread_of(*access));
    threads_[access->thread] = {epoch_, access->time};
    const auto first = std::ranges::upper_bound(updates_, access->time, {}, &IndexedEvent::time);
    for (const IndexedEvent* event :
         std::span(first, updates_.end())
             .first(std::min<std::size_t>(updates_.end() - first, kMostUpdates))) {
      if (threads_[event->thread].epoch != epoch_ && lets_thread_in(*event)) {
        threads_[event->thread] = {epoch_, event->time};
        names_.push_back(run_.thread_of(*event));
      }
      if (threads_[event->thread].epoch == epoch_ && releases_object(*event) &&
          std::exchange(objects_[event->object], epoch_) != epoch_) {
        names_.push_back(run_.object_of(*event));
      }
    }
    return name_of_set(names_);
  }

 private:
  struct Membership {
    std::uint32_t epoch = 0;
    Time since = 0;
  };

  [[nodiscard]] bool was_member(Time time) const {
    const Membership& membership = threads_[run_.log()[time].thread];
    return time != 0 && membership.epoch == epoch_ && membership.since <= time;
  }

  bool lets_thread_in(const IndexedEvent& event) {
    if (event.kind == EventKind::start) return was_member(run_.previous_of(event));
    if (event.kind == EventKind::join) return threads_[event.peer].epoch == epoch_;
    return was_member(run_.waker_of(event)) ||
           (acquires_object(event) && objects_[event.object] == epoch_);
  }

  const FinishedRun& run_;
  std::vector<const IndexedEvent*> updates_;
  std::uint32_t epoch_ = 0;  // the members are what is marked with it
  std::vector<Membership> threads_;
  PerObject<std::uint32_t> objects_;
  std::vector<Name> names_;
};

bool share_a_lock(const EventLog& log, const IndexedEvent& a, const IndexedEvent& b) {
  const auto is_held_by_b = [&](Time mine) {
    return mine != 0 && (log[mine].object == log[b.outer_lock].object ||
                         log[mine].object == log[b.inner_lock].object);
  };
  return is_held_by_b(a.outer_lock) || is_held_by_b(a.inner_lock);
}

/// Calls `visit` with each access, and the one before it to the same variable.
void for_each_access(const FinishedRun& run, Locksets& locksets, auto visit) {
  PerObject<const IndexedEvent*> latest;
  for (const IndexedEvent& event : run.events()) {
    locksets.follow(event);
    if (is_plain_access(event.kind) && run.is_access(event))
      visit(event, std::exchange(latest[event.object], &event));
  }
}

}  // namespace

void measure_goldilock(const FinishedRun& run, const TaskSink& add) {
  Locksets locksets(run);
  for_each_access(run, locksets, [&](const IndexedEvent& event, const IndexedEvent* last) {
    add({{stack_hash_of(event), run.object_of(event), locksets.since(last)},
         {run.thread_of(event)}});
  });
}

void measure_goldilock_sc(const FinishedRun& run, const TaskSink& add) {
  Locksets locksets(run);
  for_each_access(run, locksets, [&](const IndexedEvent& event, const IndexedEvent* last) {
    GoldiState state = GoldiState::lockset;
    if (run.ends_race(event)) {
      state = GoldiState::error;
    } else if (last == nullptr || last->thread == event.thread) {
      state = GoldiState::same_thread;
    } else if (share_a_lock(run.log(), *last, event)) {
      state = GoldiState::same_lock;
    }
    add({{stack_hash_of(event), run.object_of(event), static_cast<std::uint64_t>(state),
          state == GoldiState::lockset ? locksets.since(last) : 0},
         {run.thread_of(event)},
         kWeights.at(static_cast<std::size_t>(state))});
  });
}

}  // namespace stressmin
