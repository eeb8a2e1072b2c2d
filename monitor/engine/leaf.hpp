#pragma once

#include "monitor/engine/engine.hpp"

// Each of these takes a whole step of the running thread under the Countdown, or returns false and
// changes nothing. The hook then goes through the engine, and starts the countdown again.

namespace stressmin::leaf {
namespace detail {

[[gnu::always_inline]] inline bool is_due_at(Caller caller) {
  return caller.slot() < countdown.stack_limit ||
         countdown.is_armed[caller.known_return_address() % kPageOffsets];
}

/// Freed blocks are poisoned, and so are the stacks of other threads apart from what is known to be
/// live, and for a write, what a thread waits for.
[[gnu::always_inline]] inline bool is_poisoned(const void* memory, std::size_t size,
                                               bool modifies) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  if (modifies && WaitingThreads::may_be_polled(address, size)) return true;
  if (address - kStacksBase >= kThreadStorageBase - kStacksBase)
    return !engine->heap().is_usable(memory, size);
  return address - countdown.own_stack >= kStackStride &&
         !countdown.visited_stack.contains(address);
}

[[gnu::always_inline]] inline bool take_step(bool is_choice) {
  if (is_choice) {
    if (countdown.choices == 0) return false;
    --countdown.choices;
  }
  engine->status().steps_left.store(--countdown.steps, std::memory_order_relaxed);
  return true;
}

[[gnu::always_inline]] inline bool take_step(EventKind kind) {
  return take_step((countdown.skipped_kinds >> static_cast<unsigned>(kind) & 1) == 0);
}

}  // namespace detail

[[gnu::always_inline]] inline bool take_access(EventKind kind, const void* address,
                                               std::size_t size, Caller caller) {
  const bool modifies = kind == EventKind::write;
  if (countdown.steps == 0 || detail::is_due_at(caller) ||
      detail::is_poisoned(address, size, modifies))
    return false;
  bool is_choice = true;
  if (countdown.local_places != nullptr) {
    const LocationResolver& resolver = engine->resolver();
    const std::uintptr_t code = caller.known_return_address();
    if (!resolver.is_nearby(code)) return false;
    is_choice =
        !LocalAccessFilter::is_local(countdown.local_places, resolver.location_id_nearby(code));
  }
  if (!detail::take_step(is_choice)) return false;
  if (modifies) write_hints.note(address);
  return true;
}

/// Machine code may order threads by a plain access, which weak memory and the analyses must know.
[[gnu::always_inline]] inline bool take_ordering_access(EventKind kind, const void* address,
                                                        std::size_t size, Caller caller) {
  return countdown.takes_locks && take_access(kind, address, size, caller);
}

/// The caller then acts on real memory. `order` is as the compiler gives it.
[[gnu::always_inline]] inline bool take_atomic(const volatile void* memory, std::size_t size,
                                               bool modifies, int order, Caller caller) {
  const auto* address = const_cast<const void*>(memory);
  if (countdown.steps == 0 || (order & 0xff) < countdown.weakest_order ||
      detail::is_due_at(caller) || detail::is_poisoned(address, size, modifies) ||
      !detail::take_step(true))
    return false;
  if (modifies) write_hints.note(address);
  return true;
}

[[gnu::always_inline]] inline bool take_fence(int order, Caller caller) {
  return countdown.steps != 0 && (order & 0xff) >= countdown.weakest_order &&
         !detail::is_due_at(caller) && detail::take_step(true);
}

/// This is for a lock that is free, or the unlock of one that the thread holds.
[[gnu::always_inline]] inline bool take_lock_step(EventKind kind, const void* lock, Caller caller) {
  if (countdown.steps == 0 || !countdown.takes_locks || detail::is_due_at(caller) ||
      detail::is_poisoned(lock, 1, true) || !detail::take_step(kind))
    return false;
  write_hints.note(lock);
  return true;
}

/// This is for the beginning or the end of a call.
[[gnu::always_inline]] inline bool take_call_edge(EventKind kind, Caller caller) {
  if (countdown.steps == 0 || !countdown.takes_locks ||
      (caller ? detail::is_due_at(caller) : countdown.is_armed.front()))
    return false;
  return detail::take_step(kind);
}

}  // namespace stressmin::leaf
