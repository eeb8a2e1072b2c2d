// The metrics whose tasks are made of synchronization.

#include <algorithm>

#include "analysis/coverage/metrics.hpp"

namespace stressmin {

const Deed* HeldLocks::follow(const Deed& deed) {
  std::vector<const Deed*>& held = held_[deed.thread];
  if (deed.takes_lock()) held.push_back(&deed);
  if (deed.kind != EventKind::unlock || deed.failed()) return nullptr;
  const auto found = std::find_if(held.rbegin(), held.rend(),
                                  [&](const Deed* lock) { return lock->object == deed.object; });
  if (found == held.rend()) return nullptr;
  const Deed* taken = *found;
  held.erase(found.base() - 1);
  return taken;
}

void measure_sync(const Scene& scene, const TaskSink& add) {
  constexpr std::array kOtherCounted = {EventKind::try_lock, EventKind::acquire, EventKind::release,
                                        EventKind::arrive, EventKind::once_begin};
  struct Tenure {
    const Deed* taken = nullptr;
    Time ended = 0;
  };
  const auto cover = [&](const Deed& deed, SyncMode mode) {
    if (deed.site != Site::any) add({{place_of(deed), static_cast<std::uint64_t>(mode)}});
  };
  HeldLocks locks(scene);
  PerObject<Tenure> tenures;                             // the last of each lock that has ended
  std::vector<const Deed*> waits(scene.thread_count());  // since the thread last unlocked by itself
  for (const Deed& deed : scene.deeds()) {
    if (const Deed* taken = locks.follow(deed)) tenures[deed.object] = {taken, deed.time};
    if (deed.kind == EventKind::unlock && deed.visibility != Visibility::implied)
      waits[deed.thread] = nullptr;
    if (deed.kind == EventKind::try_lock && deed.failed()) cover(deed, SyncMode::refused);
    if (deed.kind == EventKind::lock || deed.kind == EventKind::lock_shared) {
      // A thread is at its next operation from the moment that it has done the last.
      const auto [taken, ended] = tenures[deed.object];
      if (ended > scene.previous_of(deed) && !(taken->is_shared() && deed.is_shared())) {
        cover(deed, SyncMode::blocked);
        cover(*taken, SyncMode::blocking);
      }
    } else if (deed.kind == EventKind::notify || deed.kind == EventKind::notify_all) {
      cover(deed, scene.has_woken(deed) ? SyncMode::woke_some : SyncMode::woke_none);
    } else if (deed.kind == EventKind::wait) {
      const Deed* earlier = std::exchange(waits[deed.thread], &deed);
      if (earlier != nullptr && earlier->site == deed.site) cover(deed, SyncMode::waited_again);
    } else if (std::ranges::count(kOtherCounted, deed.kind) == 0) {
      continue;
    }
    cover(deed, SyncMode::visited);
  }
}

void measure_goodlock(const Scene& scene, const TaskSink& add) {
  HeldLocks locks(scene);
  for (const Deed& deed : scene.deeds()) {
    for (const Deed* outer :
         deed.takes_lock() ? locks.of(deed.thread) : std::span<const Deed* const>()) {
      if (outer->object == deed.object) continue;
      add({{place_of(*outer), place_of(deed), scene.object_of(*outer), scene.object_of(deed)},
           {scene.thread_of(deed)}});
    }
    locks.follow(deed);
  }
}

void measure_hb_pairs(const Scene& scene, const TaskSink& add) {
  const auto pair = [&](const Deed* from, const Deed& to, Name through) {
    if (from == nullptr || from->thread == to.thread) return;
    add({{place_of(*from), place_of(to), through}, {scene.thread_of(*from), scene.thread_of(to)}});
  };
  PerObject<const Deed*> releases;
  std::vector<const Deed*> latest(scene.thread_count());  // with a place; at first the spawn
  for (const Deed& deed : scene.deeds()) {
    if (deed.visibility == Visibility::quiet) continue;
    if (const Time waker = scene.waker_of(deed))
      pair(&scene.history()[waker], deed, scene.object_of(scene.history()[waker]));
    if (deed.kind == EventKind::join) pair(latest[deed.peer], deed, 0);
    if (deed.kind == EventKind::spawn) latest[deed.peer] = &deed;
    if (deed.site != Site::any) pair(std::exchange(latest[deed.thread], &deed), deed, 0);
    if (acquires_object(deed)) pair(releases[deed.object], deed, scene.object_of(deed));
    if (releases_object(deed)) releases[deed.object] = &deed;
  }
}

}  // namespace stressmin
