// The metrics whose tasks are made of synchronization.

#include <algorithm>

#include "search/analysis/coverage/metrics.hpp"

namespace stressmin {

const IndexedEvent* HeldLocks::follow(const IndexedEvent& event) {
  std::vector<const IndexedEvent*>& held = held_[event.thread];
  if (event.takes_lock()) held.push_back(&event);
  if (event.kind != EventKind::unlock || event.failed()) return nullptr;
  const auto found = std::find_if(held.rbegin(), held.rend(), [&](const IndexedEvent* lock) {
    return lock->object == event.object;
  });
  if (found == held.rend()) return nullptr;
  const IndexedEvent* taken = *found;
  held.erase(found.base() - 1);
  return taken;
}

void measure_sync(const FinishedRun& run, const TaskSink& add) {
  constexpr std::array kOtherCounted = {EventKind::try_lock, EventKind::acquire, EventKind::release,
                                        EventKind::arrive, EventKind::once_begin};
  struct LockHold {
    const IndexedEvent* taken = nullptr;
    Time ended = 0;
  };
  const auto cover = [&](const IndexedEvent& event, SyncMode mode) {
    if (event.stack_hash != StackHash::any)
      add({{stack_hash_of(event), static_cast<std::uint64_t>(mode)}});
  };
  HeldLocks locks(run);
  PerObject<LockHold> holds;  // the last of each lock that has ended
  std::vector<const IndexedEvent*> waits(
      run.thread_count());  // since the thread last unlocked by itself
  for (const IndexedEvent& event : run.events()) {
    if (const IndexedEvent* taken = locks.follow(event)) holds[event.object] = {taken, event.time};
    if (event.kind == EventKind::unlock && event.visibility != Visibility::implied)
      waits[event.thread] = nullptr;
    if (event.kind == EventKind::try_lock && event.failed()) cover(event, SyncMode::refused);
    if (event.kind == EventKind::lock || event.kind == EventKind::lock_shared) {
      // A thread is at its next operation from the moment that it has done the last.
      const auto [taken, ended] = holds[event.object];
      if (ended > run.previous_of(event) && !(taken->is_shared() && event.is_shared())) {
        cover(event, SyncMode::blocked);
        cover(*taken, SyncMode::blocking);
      }
    } else if (event.kind == EventKind::notify || event.kind == EventKind::notify_all) {
      cover(event, run.has_woken(event) ? SyncMode::woke_some : SyncMode::woke_none);
    } else if (event.kind == EventKind::wait) {
      const IndexedEvent* earlier = std::exchange(waits[event.thread], &event);
      if (earlier != nullptr && earlier->stack_hash == event.stack_hash)
        cover(event, SyncMode::waited_again);
    } else if (std::ranges::count(kOtherCounted, event.kind) == 0) {
      continue;
    }
    cover(event, SyncMode::visited);
  }
}

void measure_goodlock(const FinishedRun& run, const TaskSink& add) {
  HeldLocks locks(run);
  for (const IndexedEvent& event : run.events()) {
    for (const IndexedEvent* outer :
         event.takes_lock() ? locks.of(event.thread) : std::span<const IndexedEvent* const>()) {
      if (outer->object == event.object) continue;
      add({{stack_hash_of(*outer), stack_hash_of(event), run.object_of(*outer),
            run.object_of(event)},
           {run.thread_of(event)}});
    }
    locks.follow(event);
  }
}

void measure_hb_pairs(const FinishedRun& run, const TaskSink& add) {
  const auto pair = [&](const IndexedEvent* from, const IndexedEvent& to, Name through) {
    if (from == nullptr || from->thread == to.thread) return;
    add({{stack_hash_of(*from), stack_hash_of(to), through},
         {run.thread_of(*from), run.thread_of(to)}});
  };
  PerObject<const IndexedEvent*> releases;
  std::vector<const IndexedEvent*> latest(run.thread_count());  // with a place; at first the spawn
  for (const IndexedEvent& event : run.events()) {
    if (event.visibility == Visibility::quiet) continue;
    if (const Time waker = run.waker_of(event))
      pair(&run.log()[waker], event, run.object_of(run.log()[waker]));
    if (event.kind == EventKind::join) pair(latest[event.peer], event, 0);
    if (event.kind == EventKind::spawn) latest[event.peer] = &event;
    if (event.stack_hash != StackHash::any)
      pair(std::exchange(latest[event.thread], &event), event, 0);
    if (acquires_object(event)) pair(releases[event.object], event, run.object_of(event));
    if (releases_object(event)) releases[event.object] = &event;
  }
}

}  // namespace stressmin
