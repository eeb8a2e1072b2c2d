#pragma once

#include <algorithm>
#include <optional>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/interceptor.hpp"
#include "monitor/engine/leaf.hpp"
#include "monitor/interpose/real.hpp"

// The atomic operations on words. In a run with weak memory they go through the model, and
// otherwise straight to memory.

namespace stressmin::atomics {

using Word8 = std::uint8_t;
using Word16 = std::uint16_t;
using Word32 = std::uint32_t;
using Word64 = std::uint64_t;
using cpu::Word128;

/// GCC puts flags for lock elision and the __sync functions above the order.
inline MemoryOrder order_of(int order) {
  return static_cast<MemoryOrder>(std::min(order & 0xff, __ATOMIC_SEQ_CST));
}

/// Returns the operator that a mutant applies to an atomic operation. The C++ library posts to a
/// semaphore or a latch by an update, which is then dropped with the notify.
[[gnu::always_inline]] inline std::optional<Operator> mutation_of(Thread& self, EventKind kind,
                                                                  int order, Caller caller) {
  if (interceptor == nullptr) [[likely]] {
    return std::nullopt;
  }
  Operators allowed;
  if (kind == EventKind::atomic_update)
    allowed = Operators::of(Operator::split_atomic, Operator::drop_notify);
  if (order_of(order) != MemoryOrder::relaxed) allowed.add(Operator::weaken_order);
  return interceptor->meet(self, allowed, caller);
}

/// These two give the parts of an update's order that its load and its store have by themselves.
inline int order_of_load(int order) {
  if (order_of(order) == MemoryOrder::seq_cst) return order;
  return acquires(order_of(order)) ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
}

inline int order_of_store(int order) {
  if (order_of(order) == MemoryOrder::seq_cst) return order;
  return releases(order_of(order)) ? __ATOMIC_RELEASE : __ATOMIC_RELAXED;
}

template <class T>
T real_compare_and_swap(volatile T* address, T expected, T desired) {
  if constexpr (sizeof(T) == sizeof(Word128)) {
    return cpu::compare_and_swap(address, expected, desired);
  } else {
    return __sync_val_compare_and_swap(address, expected, desired);
  }
}

template <class T>
T real_load(const volatile T* address) {
  if constexpr (sizeof(T) == sizeof(Word128)) {
    return cpu::compare_and_swap(const_cast<volatile T*>(address), 0, 0);
  } else {
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);
  }
}

template <class T>
void begin(Thread& self, EventKind kind, const volatile T* address, int order, Caller caller) {
  engine->step_unless_alone(self, kind, const_cast<const T*>(address), caller,
                            {sizeof(T), order_of(order)});
  engine->check_memory(const_cast<const T*>(address), sizeof(T));
}

template <class T>
void emit(Thread& self, T value, std::uint8_t flags = 0) {
  // Of 16 bytes, the value only has to show that something has changed.
  auto shown = static_cast<Word64>(value);
  if constexpr (sizeof(T) == sizeof(Word128)) shown = mix(shown, static_cast<Word64>(value >> 64));
  engine->emit_memory(self, shown, flags);
  engine->start_countdown(self);
}

template <class T>
weak::Access access_to(const volatile T* address, weak::Access::Kind kind, int order) {
  return {.kind = kind,
          .order = order_of(order),
          .size = sizeof(T),
          .address = reinterpret_cast<std::uintptr_t>(address),
          .in_memory = *address};
}

template <class T>
[[gnu::noinline]] T load_in_full(const volatile T* address, int order, Caller caller) {
  Thread* self = this_thread;
  if (self == nullptr) return real_load(address);
  if (mutation_of(*self, EventKind::atomic_load, order, caller)) order = __ATOMIC_RELAXED;
  if (leaf::take_atomic(address, sizeof(T), false, order, caller)) return *address;
  begin(*self, EventKind::atomic_load, address, order, caller);
  T value = *address;
  if (engine->weak_memory().models_atomic(*self, order_of(order))) [[unlikely]] {
    weak::Access access = access_to(address, weak::Access::Kind::load, order);
    value = static_cast<T>(engine->weak_memory().begin_atomic(*self, access));
    engine->weak_memory().finish_load(*self, access, access.order);
  }
  emit(*self, value);
  return value;
}

/// A mutant has to see the operation first, and only then may that be a leaf.
template <class T>
[[gnu::always_inline]] inline bool is_leaf_at_once(const volatile T* address, bool modifies,
                                                   int order, Caller caller) {
  return interceptor == nullptr && leaf::take_atomic(address, sizeof(T), modifies, order, caller);
}

template <class T>
[[gnu::always_inline]] inline T load(const volatile T* address, int order, Caller caller) {
  return is_leaf_at_once(address, false, order, caller) ? *address
                                                        : load_in_full(address, order, caller);
}

template <class T>
void store(volatile T* address, T value, int order, Caller caller, bool continues_sequence = false);

template <class T>
T update_in_memory(volatile T* address, auto change) {
  const T old = *address;
  *address = static_cast<T>(change(old));
  return old;
}

template <class T>
[[gnu::noinline]] T update_in_full(volatile T* address, auto change, int order, Caller caller,
                                   EventKind kind, bool continues_sequence) {
  Thread* self = this_thread;
  if (self == nullptr) {
    for (T old = real_load(address);;) {
      const T seen = real_compare_and_swap(address, old, static_cast<T>(change(old)));
      if (std::exchange(old, seen) == seen) return seen;
    }
  }
  if (const std::optional<Operator> mutation = mutation_of(*self, kind, order, caller)) {
    if (mutation == Operator::drop_notify) return *address;
    if (mutation == Operator::split_atomic) {
      const T old = load(address, order_of_load(order), caller);
      store(address, static_cast<T>(change(old)), order_of_store(order), caller);
      return old;
    }
    order = __ATOMIC_RELAXED;
  }
  if (leaf::take_atomic(address, sizeof(T), true, order, caller))
    return update_in_memory(address, change);
  begin(*self, kind, address, order, caller);
  weak::Access access = access_to(
      address,
      kind == EventKind::atomic_store ? weak::Access::Kind::store : weak::Access::Kind::update,
      order);
  access.continues_sequence = continues_sequence;
  const bool is_modelled = engine->weak_memory().models_atomic(*self, access.order);
  const auto old = static_cast<T>(is_modelled ? engine->weak_memory().begin_atomic(*self, access)
                                              : access.in_memory);
  const auto value = static_cast<T>(change(old));
  if (!is_modelled || engine->weak_memory().finish_store(*self, access, value)) *address = value;
  emit(*self, value);
  return old;
}

/// Replaces the value with `change(value)`, and returns the old one.
template <class T>
[[gnu::always_inline]] inline T update(volatile T* address, auto change, int order, Caller caller,
                                       EventKind kind = EventKind::atomic_update,
                                       bool continues_sequence = false) {
  return is_leaf_at_once(address, true, order, caller)
             ? update_in_memory(address, change)
             : update_in_full(address, change, order, caller, kind, continues_sequence);
}

template <class T>
void store(volatile T* address, T value, int order, Caller caller, bool continues_sequence) {
  update(
      address, [=](T /*old*/) { return value; }, order, caller, EventKind::atomic_store,
      continues_sequence);
}

template <class T>
bool compare_exchange_in_run(Thread* self, volatile T* address, T& expected, T desired,
                             bool may_fail, int order, int failure_order, Caller caller) {
  const std::optional<Operator> mutation =
      mutation_of(*self, EventKind::atomic_update, order, caller);
  if (mutation == Operator::split_atomic) {
    const T old = load(address, order_of_load(order), caller);
    if (std::exchange(expected, old) != old) return false;
    store(address, desired, order_of_store(order), caller);
    return true;
  }
  if (mutation == Operator::weaken_order) order = failure_order = __ATOMIC_RELAXED;
  if (!(may_fail &&
        engine->state_for_a_leaf().plan->scenario.nondeterminism.spurious_cas_failures) &&
      leaf::take_atomic(address, sizeof(T), true, std::min(order & 0xff, failure_order & 0xff),
                        caller)) {
    const T wanted = std::exchange(expected, *address);
    if (expected == wanted) *address = desired;
    return expected == wanted;
  }
  begin(*self, EventKind::atomic_update, address, order, caller);
  weak::Access access = access_to(address, weak::Access::Kind::compare_exchange, order);
  access.failure_order = order_of(failure_order);
  access.expected = expected;
  const bool is_modelled =
      engine->weak_memory().models_atomic(*self, std::min(access.order, access.failure_order));
  const auto old = static_cast<T>(is_modelled ? engine->weak_memory().begin_atomic(*self, access)
                                              : access.in_memory);
  const bool is_spurious =
      old == expected && may_fail && (!is_modelled || self->operation.lag == 0) &&
      engine->is_spurious(*self, &NondeterminismOptions::spurious_cas_failures);
  if (old != expected || is_spurious) {
    expected = old;
    if (is_modelled) engine->weak_memory().finish_load(*self, access, access.failure_order);
    Engine::amend(*self, {sizeof(T), order_of(failure_order)});
    emit(*self, old, is_spurious ? kFailed | kSpurious : kFailed);
    return false;
  }
  if (!is_modelled || engine->weak_memory().finish_store(*self, access, desired))
    *address = desired;
  emit(*self, desired);
  return true;
}

/// No hook comes before the reading and writing of `expected`, which may be shared too.
template <class T>
bool compare_exchange(volatile T* address, T& expected, T desired, bool may_fail, int order,
                      int failure_order, Caller caller) {
  Thread* self = this_thread;
  if (self == nullptr) {
    const T seen = real_compare_and_swap(address, expected, desired);
    return std::exchange(expected, seen) == seen;
  }
  const auto access_expected = [&](EventKind kind) {
    if (self->stack.contains(reinterpret_cast<std::uintptr_t>(&expected)) ||
        !self->stack.contains(caller.slot()))
      return;
    engine->step_unless_alone(*self, kind, &expected, caller, {sizeof(T), MemoryOrder::relaxed});
    engine->check_memory(&expected, sizeof(T));
    engine->emit_access(*self);
  };
  access_expected(EventKind::read);
  T seen = expected;
  if (compare_exchange_in_run(self, address, seen, desired, may_fail, order, failure_order, caller))
    return true;
  access_expected(EventKind::write);
  expected = seen;
  return false;
}

}  // namespace stressmin::atomics
