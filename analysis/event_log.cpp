#include "analysis/event_log.hpp"

namespace stressmin {

void History::clear(std::size_t most_deeds) {
  most_deeds_ = most_deeds;
  deeds_.assign(1, {});
  thread_count_ = 0;
  objects_.clear();
}

void History::add_thread(ThreadKey key) {
  if (thread_count_ == threads_.size()) threads_.emplace_back();
  Life& life = threads_[thread_count_++];
  life = {.key = key, .locks = std::move(life.locks)};
  life.locks.clear();
}

const Deed& History::add(const Action& action) {
  Life& life = threads_[action.thread];
  const auto time = static_cast<Time>(deeds_.size());
  const bool holds_locks = !life.locks.empty();
  const Deed& deed = deeds_.emplace_back(
      Deed{action, time, has_object(action.kind) ? objects_.at(action.address) : 0,
           holds_locks ? life.locks.front() : 0, holds_locks ? life.locks.back() : 0});
  life.previous = std::exchange(life.latest, time);
  if (deed.takes_lock()) {
    life.locks.push_back(time);
  } else if (deed.kind == EventKind::unlock && !deed.failed()) {
    const auto held = std::find_if(life.locks.rbegin(), life.locks.rend(), [&](Time taken) {
      return deeds_[taken].address == deed.address;
    });
    released_ = held == life.locks.rend() ? 0 : *held;
    if (released_ != 0) life.locks.erase(held.base() - 1);
  } else if (deed.kind == EventKind::spawn) {
    threads_[deed.peer].spawned = threads_[deed.peer].latest = time;
  } else if (deed.kind == EventKind::join) {
    threads_[deed.peer].joined = time;
  } else if (deed.kind == EventKind::destroy) {
    objects_.forget(deed.address, 1);
  }
  return deed;
}

bool History::must_precede(const Deed& earlier, const Deed& later) const {
  constexpr int kMostGenerations = 4;
  // What `later` comes after: its spawn, that thread's spawn, and so on. And likewise with joins.
  Time bound = later.time;
  for (int up = 0; bound != 0 && up < kMostGenerations; ++up) {
    Time after = earlier.time;
    for (int out = 0; after != 0 && after <= bound && out < kMostGenerations; ++out) {
      if (deeds_[after].thread == deeds_[bound].thread) return true;
      after = threads_[deeds_[after].thread].joined;
    }
    bound = threads_[deeds_[bound].thread].spawned;
  }
  return false;
}

Spot History::approach_to(const Deed& deed, const Deed& other) const {
  for (const Time mine : {deed.outer_lock, deed.inner_lock}) {
    for (const Time theirs : {other.outer_lock, other.inner_lock, other.time}) {
      if (mine != 0 && deeds_[mine].object == deeds_[theirs].object &&
          !(deeds_[mine].is_shared() && deeds_[theirs].is_shared())) {
        return deeds_[mine].spot;
      }
    }
  }
  return deed.spot;
}

}  // namespace stressmin
