#pragma once

#include <cstdint>

#include "trace/event_kind.hpp"
#include "trace/identity.hpp"
#include "trace/memory_order.hpp"

namespace stressmin {

/// One step of one thread. Every event is preceded by exactly one decision of the scheduler.
struct Event {
  /// These two are known for the atomic operations of runs with weak memory.
  [[nodiscard]] MemoryOrder order() const {
    return static_cast<MemoryOrder>(std::min(lag_and_order % 8, 5));
  }
  [[nodiscard]] std::uint8_t lag() const { return lag_and_order / 8; }
  void set(std::uint8_t lag, MemoryOrder order) {
    lag_and_order = static_cast<std::uint8_t>(8 * lag + static_cast<int>(order));
  }

  std::uint64_t address = 0;
  std::uint64_t value = 0;
  ThreadIndex thread = kMainThread;
  CallIndex call = kNone;
  CallStackIndex call_stack = kNone;
  EventKind kind = EventKind::start;
  std::uint8_t size =
      0;  // the bytes of `value` that came from memory; if 0, an access has its length there
  std::uint8_t flags = 0;  // EventFlag bits
  std::uint8_t lag_and_order = 0;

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

/// The value of a system call whose result is not known. It is neither a count nor an error.
inline constexpr auto kNoResult = static_cast<std::uint64_t>(INT64_MIN);

/// The value of a `kill`.
constexpr std::uint64_t kill_value(int signal, ThreadIndex receiver) {
  return static_cast<std::uint64_t>(signal) << 32 | receiver;
}

/// Returns the thread that a notify or a kill has chosen, or kNone.
constexpr ThreadIndex chosen_by(const Event& event) {
  return event.kind == EventKind::notify || event.kind == EventKind::kill
             ? static_cast<ThreadIndex>(event.value)
             : kNone;
}

/// Returns whether the event can change what another thread sees at its address.
constexpr bool modifies_object(const Event& event) {
  return has_object(event.kind) && !only_reads(event.kind) && (event.flags & kFailed) == 0;
}

}  // namespace stressmin
