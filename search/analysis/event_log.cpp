#include "search/analysis/event_log.hpp"

namespace stressmin {

void EventLog::clear(std::size_t most_events) {
  most_events_ = most_events;
  events_.assign(1, {});
  thread_count_ = 0;
  objects_.clear();
}

void EventLog::add_thread(ThreadKey key) {
  if (thread_count_ == threads_.size()) threads_.emplace_back();
  Life& life = threads_[thread_count_++];
  life = {.key = key, .locks = std::move(life.locks)};
  life.locks.clear();
}

const IndexedEvent& EventLog::add(const AnalysisEvent& incoming) {
  Life& life = threads_[incoming.thread];
  const auto time = static_cast<Time>(events_.size());
  const bool holds_locks = !life.locks.empty();
  const IndexedEvent& event = events_.emplace_back(
      IndexedEvent{incoming, time, has_object(incoming.kind) ? objects_.at(incoming.address) : 0,
                   holds_locks ? life.locks.front() : 0, holds_locks ? life.locks.back() : 0});
  life.previous = std::exchange(life.latest, time);
  if (event.takes_lock()) {
    life.locks.push_back(time);
  } else if (event.kind == EventKind::unlock && !event.failed()) {
    const auto held = std::find_if(life.locks.rbegin(), life.locks.rend(), [&](Time taken) {
      return events_[taken].address == event.address;
    });
    released_ = held == life.locks.rend() ? 0 : *held;
    if (released_ != 0) life.locks.erase(held.base() - 1);
  } else if (event.kind == EventKind::spawn) {
    threads_[event.peer].spawned = threads_[event.peer].latest = time;
  } else if (event.kind == EventKind::join) {
    threads_[event.peer].joined = time;
  } else if (event.kind == EventKind::destroy) {
    objects_.forget(event.address, 1);
  }
  return event;
}

bool EventLog::must_precede(const IndexedEvent& earlier, const IndexedEvent& later) const {
  constexpr int kMostGenerations = 4;
  // What `later` comes after: its spawn, that thread's spawn, and so on. And likewise with joins.
  Time bound = later.time;
  for (int up = 0; bound != 0 && up < kMostGenerations; ++up) {
    Time after = earlier.time;
    for (int out = 0; after != 0 && after <= bound && out < kMostGenerations; ++out) {
      if (events_[after].thread == events_[bound].thread) return true;
      after = threads_[events_[after].thread].joined;
    }
    bound = threads_[events_[bound].thread].spawned;
  }
  return false;
}

LocationId EventLog::approach_to(const IndexedEvent& event, const IndexedEvent& other) const {
  for (const Time mine : {event.outer_lock, event.inner_lock}) {
    for (const Time theirs : {other.outer_lock, other.inner_lock, other.time}) {
      if (mine != 0 && events_[mine].object == events_[theirs].object &&
          !(events_[mine].is_shared() && events_[theirs].is_shared())) {
        return events_[mine].location_id;
      }
    }
  }
  return event.location_id;
}

}  // namespace stressmin
