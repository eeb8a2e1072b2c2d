#include "search/analysis/happens_before.hpp"

namespace stressmin {

void HappensBefore::clear(bool keeps_older_stores) {
  keeps_older_stores_ = keeps_older_stores;
  if (clocks_.empty()) clocks_.emplace_back();
  clock_count_ = 1;
  cells_ = 0;
  has_library_stores_ = false;
  threads_.clear();
  objects_.clear();
}

void HappensBefore::acquire_for(const IndexedEvent& event) {
  if (event.peer != kNone) clocks_of(event.peer);
  ThreadClocks& thread = clocks_of(event.thread);
  clocks_[thread.now][event.thread] = event.time;
  if (event.takes_lock()) {
    acquire_into(thread.now, objects_[event.object]);
    if (!event.is_shared()) join(thread.now, objects_[event.object].released_by_readers);
    return;
  }
  switch (event.kind) {
    case EventKind::join: return join(thread.now, threads_[event.peer].now);
    case EventKind::acquire:
    case EventKind::arrive:
      if (!event.failed()) acquire_into(thread.now, objects_[event.object]);
      return;
    case EventKind::read:
      // The headers of a library, such as liburcu's, may load plainly what the library publishes.
      if (event.order == MemoryOrder::acquire ||
          (has_library_stores_ && event.size == sizeof(void*)))
        acquire_into(thread.now, objects_[event.object]);
      return;
    case EventKind::atomic_load:
    case EventKind::atomic_update:
      return acquire_into(acquires(event.order) ? thread.now : thread.for_acquire_fence,
                          objects_[event.object], event.lag);
    case EventKind::fence:
      if (acquires(event.order)) join(thread.now, thread.for_acquire_fence);
      return;
    default: return;
  }
}

void HappensBefore::release_for(const IndexedEvent& event) {
  if (event.failed()) return;
  ThreadClocks& thread = threads_[event.thread];
  has_library_stores_ |= event.visibility == Visibility::quiet && event.may_be_atomic();
  switch (event.kind) {
    case EventKind::spawn: return join(threads_[event.peer].now, thread.now);
    case EventKind::unlock: {
      ObjectClocks& lock = objects_[event.object];
      return join(
          log_[log_.lock_just_released()].is_shared() ? lock.released_by_readers : lock.released,
          thread.now);
    }
    case EventKind::release:
    case EventKind::arrive: return join(objects_[event.object].signalled, thread.now);
    case EventKind::write:
      if (event.may_be_atomic()) release_atomic(event, thread);
      return;
    case EventKind::atomic_store:
    case EventKind::atomic_update: return release_atomic(event, thread);
    case EventKind::fence:
      if (!releases(event.order)) return;
      thread.fenced_at = event.time;
      return join(thread.at_release_fence, thread.now);
    default: return;
  }
}

void HappensBefore::acquire_into(Clock& clock, const ObjectClocks& object, std::uint8_t lag) {
  join(clock, lag == 0 ? object.released : object.older[lag - 1]);
  join(clock, object.signalled);
}

/// The new clock takes the memory of the oldest, and begins as a copy of `source`.
HappensBefore::Clock& HappensBefore::insert_older(ObjectClocks& atomic, std::uint8_t position,
                                                  Clock source) {
  std::rotate(atomic.older.begin() + position, atomic.older.end() - 1, atomic.older.end());
  Clock& clock = atomic.older[position];
  if (clock != source) {
    cells_ -= clocks_[clock].size();
    clocks_[clock].clear();
    join(clock, source);
  }
  return clock;
}

void HappensBefore::release_atomic(const IndexedEvent& event, ThreadClocks& thread) {
  ObjectClocks& atomic = objects_[event.object];
  if (event.lag != 0) {
    Clock& inserted =
        insert_older(atomic, event.lag - 1,
                     event.kind == EventKind::atomic_update ? atomic.older[event.lag - 1] : 0);
    return join(inserted, releases(event.order) ? thread.now : thread.at_release_fence);
  }
  if (keeps_older_stores_) insert_older(atomic, 0, atomic.released);
  // Until C++20, a thread's own later stores went on with its release sequence.
  if (event.kind == EventKind::atomic_store && atomic.head != event.thread) {
    cells_ -= clocks_[atomic.released].size();
    clocks_[atomic.released].clear();
  }
  if (event.kind == EventKind::atomic_store || releases(event.order)) atomic.head = event.thread;
  join(atomic.released, releases(event.order) ? thread.now : thread.at_release_fence);
}

void HappensBefore::wake(ThreadIndex waker, ThreadIndex woken) {
  clocks_of(waker);
  Clock& into = clocks_of(woken).now;
  join(into, threads_[waker].now);
}

HappensBefore::ThreadClocks& HappensBefore::clocks_of(ThreadIndex thread) {
  if (thread >= threads_.size()) threads_.resize(thread + 1);
  if (threads_[thread].now == 0) make(threads_[thread].now, thread + 1);
  return threads_[thread];
}

void HappensBefore::join(Clock& into, Clock from) {
  const std::size_t size = clocks_[from].size();
  if (size == 0) return;
  make(into, size);
  Time* later = clocks_[into].data();
  const Time* earlier = clocks_[from].data();
  for (std::size_t thread = 0; thread < size; ++thread)
    later[thread] = std::max(later[thread], earlier[thread]);
}

void HappensBefore::make(Clock& clock, std::size_t size) {
  if (clock == 0) {
    clock = clock_count_++;
    if (clock == clocks_.size()) clocks_.emplace_back();
    clocks_[clock].clear();
  }
  if (size <= clocks_[clock].size()) return;
  cells_ += size - clocks_[clock].size();
  clocks_[clock].resize(size);
}

}  // namespace stressmin
