#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace stressmin {

/// Trace files store these numbers: add a new kind at the end, and its row to the table below.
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
  wait,    // value: the address of the mutex that it releases, if it has one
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
  receive,  // From here on, the value of a system call is its result, or minus its error.
  send,
  poll,
  exit,  // the end of the process, while other threads are alive
  bind,
  listen,
  connect,
  accept,
  close,
  epoll_ctl,
  seek,
  set_timer,
  expire,
  test_cancel,
  file_unlock,
  file_lock,
  look_up,    // of a path
  change,     // of what a path stands for
  mask,       // of signals
  pause,      // any wait for a signal
  kill,       // value: the signal above bit 32, and below it the thread that gets it, or kNone
  signal,     // Its handler begins. value: the signal
  cancel,     // value: the thread
  cancelled,  // The thread meets a request to cancel it.
  wait_child,
  system_call,  // any other. value: its number above bit 32, and its result below
};

namespace event_traits {

enum Trait : std::uint16_t {
  kLifecycle = 1,            // It starts, ends, spawns or joins a thread.
  kCallEdge = 2,             // It begins or ends a call or a label.
  kHasObject = 4,            // Its address is the memory or the primitive that it acts on.
  kAccessesMemory = 8,       // That object is a variable.
  kOnlyReads = 16,           // It leaves the object as it was.
  kAtomic = 32,              // It is an atomic access.
  kSynchronizes = 64,        // Threads use it in order to meet.
  kTakesLock = 128,          // It asks for a lock that the thread did not hold before.
  kOnCondition = 256,        // It waits on or notifies a condition.
  kSystemCall = 512,         // Its object is the kernel's, and its value is a result.
  kHasObviousObject = 1024,  // The process has only one such object, which a report need not name.
};

inline constexpr unsigned kOnKernelObject = kHasObject | kSynchronizes | kSystemCall;

struct Row {
  std::string_view name;
  unsigned traits;
};

/// This table has a row for each kind, in the order of the enum. No other code depends on that
/// order.
inline constexpr auto kTable = std::to_array<Row>({
    {"start", kLifecycle},
    {"finish", kLifecycle},
    {"spawn", kLifecycle},
    {"join", kLifecycle},
    {"call", kCallEdge},
    {"return", kCallEdge},
    {"enter", kCallEdge},
    {"leave", kCallEdge},
    {"lock", kHasObject | kSynchronizes | kTakesLock},
    {"lock_shared", kHasObject | kSynchronizes | kTakesLock},
    {"try_lock", kHasObject | kSynchronizes | kTakesLock},
    {"unlock", kHasObject | kSynchronizes},
    {"wait", kHasObject | kSynchronizes | kOnCondition},
    {"notify", kHasObject | kSynchronizes | kOnCondition},
    {"notify_all", kHasObject | kSynchronizes | kOnCondition},
    {"reenter", kHasObject | kSynchronizes},
    {"wake", kSynchronizes},
    {"timeout", kSynchronizes},
    {"read", kHasObject | kAccessesMemory | kOnlyReads},
    {"write", kHasObject | kAccessesMemory},
    {"load", kHasObject | kAccessesMemory | kOnlyReads | kAtomic | kSynchronizes},
    {"store", kHasObject | kAccessesMemory | kAtomic | kSynchronizes},
    {"update", kHasObject | kAccessesMemory | kAtomic | kSynchronizes},
    {"fence", 0},
    {"acquire", kHasObject | kSynchronizes},
    {"release", kHasObject | kSynchronizes},
    {"arrive", kHasObject | kSynchronizes},
    {"once", kHasObject | kSynchronizes},
    {"once_done", kHasObject | kSynchronizes},
    {"yield", kSynchronizes},
    {"sleep", kSynchronizes},
    {"clock", 0},
    {"free", kHasObject},
    {"destroy", kHasObject},
    {"receive", kOnKernelObject},
    {"send", kOnKernelObject},
    {"poll", kOnKernelObject | kOnlyReads},
    {"exit", kSynchronizes},
    {"bind", kOnKernelObject},
    {"listen", kOnKernelObject},
    {"connect", kOnKernelObject},
    {"accept", kOnKernelObject},
    {"close", kOnKernelObject},
    {"epoll_ctl", kOnKernelObject},
    {"seek", kOnKernelObject},
    {"set_timer", kOnKernelObject | kHasObviousObject},
    {"expiry", kOnKernelObject | kHasObviousObject},
    {"testcancel", kOnKernelObject | kHasObviousObject | kOnlyReads},
    {"file_unlock", kOnKernelObject},
    {"file_lock", kOnKernelObject},
    {"look_up", kOnKernelObject | kOnlyReads},
    {"change", kOnKernelObject},
    {"mask", kOnKernelObject | kHasObviousObject},
    {"pause", kOnKernelObject | kHasObviousObject},
    {"kill", kHasObject | kSynchronizes | kHasObviousObject},
    {"signal", kHasObject | kSynchronizes | kHasObviousObject},
    {"cancel", kHasObject | kSynchronizes | kHasObviousObject},
    {"cancelled", kHasObject | kSynchronizes | kHasObviousObject},
    {"wait_child", kOnKernelObject | kHasObviousObject},
    {"syscall", kOnKernelObject | kHasObviousObject},
});

static_assert(kTable.size() <= 64, "a set of kinds is one word");

/// Tests for any of the `Wanted` traits, with one shift of a constant.
template <unsigned Wanted>
constexpr bool has(EventKind kind) {
  constexpr std::uint64_t kKinds = [] {
    std::uint64_t kinds = 0;
    for (std::size_t row = 0; row < kTable.size(); ++row)
      kinds |= (kTable[row].traits & Wanted) != 0 ? std::uint64_t{1} << row : 0;
    return kinds;
  }();
  return (kKinds >> static_cast<unsigned>(kind) % 64 & 1) != 0;
}

}  // namespace event_traits

/// Returns whether a number from a file is a kind at all.
constexpr bool is_valid(EventKind kind) {
  return static_cast<std::size_t>(kind) < event_traits::kTable.size();
}

constexpr std::string_view name_of(EventKind kind) {
  return event_traits::kTable.at(static_cast<std::size_t>(kind)).name;
}

constexpr bool is_lifecycle(EventKind kind) {
  return event_traits::has<event_traits::kLifecycle>(kind);
}
constexpr bool is_call_edge(EventKind kind) {
  return event_traits::has<event_traits::kCallEdge>(kind);
}
constexpr bool has_object(EventKind kind) {
  return event_traits::has<event_traits::kHasObject>(kind);
}
constexpr bool accesses_memory(EventKind kind) {
  return event_traits::has<event_traits::kAccessesMemory>(kind);
}
constexpr bool only_reads(EventKind kind) {
  return event_traits::has<event_traits::kOnlyReads>(kind);
}
constexpr bool is_atomic_access(EventKind kind) {
  return event_traits::has<event_traits::kAtomic>(kind);
}
constexpr bool is_synchronization(EventKind kind) {
  return event_traits::has<event_traits::kSynchronizes>(kind);
}
constexpr bool takes_lock(EventKind kind) {
  return event_traits::has<event_traits::kTakesLock>(kind);
}
constexpr bool acts_on_condition(EventKind kind) {
  return event_traits::has<event_traits::kOnCondition>(kind);
}

constexpr bool goes_without_saying(EventKind kind) {
  return event_traits::has<event_traits::kHasObviousObject>(kind);
}
constexpr bool is_system_call(EventKind kind) {
  return event_traits::has<event_traits::kSystemCall>(kind);
}

/// Returns whether the event belongs to the structure of the test, which is its threads and its
/// calls.
constexpr bool is_structural(EventKind kind) { return is_lifecycle(kind) || is_call_edge(kind); }

constexpr bool is_plain_access(EventKind kind) {
  return kind == EventKind::read || kind == EventKind::write;
}

}  // namespace stressmin
