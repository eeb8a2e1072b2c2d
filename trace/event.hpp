#pragma once

#include <cstdint>
#include <string_view>

#include "trace/identity.hpp"

namespace stressmin {

/// Trace files store these numbers: add new kinds at the end.
enum class EventKind : std::uint8_t {
  start,
  finish,
  spawn,  // value: the new thread
  join,   // value: likewise
  call_begin,
  call_end,
  label_begin,  // a nested STRESS_CALL; value: an index into Run::labels
  label_end,
  lock,  // also entering a monitor
  lock_shared,
  try_lock,
  unlock,
  wait,
  notify,  // value: the thread woken, or kNone
  notify_all,
  reenter,  // taking the mutex back after a wait
  wake,
  timeout,
  read,
  write,
  atomic_load,
  atomic_store,
  atomic_update,  // value: what the location holds afterwards
  fence,
  acquire,  // of a semaphore; value: the permits left
  release,
  arrive,
  once_begin,
  once_end,
  yield,
  sleep,
  clock,
  free,
  destroy,
  receive,  // address: the descriptor
  send,
  poll,
  exit,  // the end of the process, while other threads are alive
};

inline constexpr EventKind kLastEventKind = EventKind::exit;

/// One step of one thread. Every event is preceded by exactly one decision of the scheduler.
struct Event {
  std::uint64_t address = 0;
  std::uint64_t value = 0;
  ThreadIndex thread = kMainThread;
  CallIndex call = kNone;
  PlaceIndex place = kNone;
  EventKind kind = EventKind::start;
  std::uint8_t size = 0;   // the bytes of `value` that came from memory; 0 if it is not known
  std::uint8_t flags = 0;  // EventFlag bits

  bool operator==(const Event&) const = default;
};

enum EventFlag : std::uint8_t {
  kPreempts = 1,   // nothing forced the thread before this event to give way
  kFailed = 2,     // a try_lock or compare-exchange that changed nothing
  kSpurious = 4,   // a wake-up or failure that the scheduler injected
  kShared = 8,     // a try_lock for reading
  kDeclared = 16,  // it stands for a call of one of the program's own primitives
  kInternal = 32,  // it is part of how such a primitive works
};

std::string_view name_of(EventKind kind);

/// Whether `address` is the memory or synchronization object that the event acts on.
bool has_object(EventKind kind);

bool accesses_memory(EventKind kind);

constexpr bool is_plain_access(EventKind kind) {
  return kind == EventKind::read || kind == EventKind::write;
}

/// Whether it is a lock, a wait, an atomic or the like, by which threads mean to meet.
constexpr bool is_synchronization(EventKind kind) {
  return kind >= EventKind::lock && !is_plain_access(kind) && kind != EventKind::fence &&
         kind != EventKind::clock && kind != EventKind::free && kind != EventKind::destroy;
}

/// Whether the event can change what another thread sees at its address.
bool modifies_object(const Event& event);

/// Whether two events of different threads may give another result in the other order.
bool conflict(const Event& a, const Event& b);

}  // namespace stressmin
