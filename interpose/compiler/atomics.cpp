// The hooks that the compiler puts in place of atomic operations. Under the engine, memory is
// sequentially consistent whatever order the program asks for. Only the race detector heeds it.

#include <algorithm>

#include "interpose/real.hpp"
#include "monitor/context/cpu.hpp"

namespace stressmin {
namespace {

using Word8 = std::uint8_t;
using Word16 = std::uint16_t;
using Word32 = std::uint32_t;
using Word64 = std::uint64_t;
using cpu::Word128;

/// GCC puts flags for lock elision and the __sync functions above the order.
MemoryOrder order_of(int order) {
  return static_cast<MemoryOrder>(std::min(order & 0xff, __ATOMIC_SEQ_CST));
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
}

template <class T>
T load(const volatile T* address, int order, Caller caller) {
  Thread* self = this_thread;
  if (self == nullptr) return real_load(address);
  begin(*self, EventKind::atomic_load, address, order, caller);
  const T value = *address;
  emit(*self, value);
  return value;
}

/// Replaces the value with `change(value)`, and returns the old one.
template <class T>
T update(volatile T* address, auto change, int order, Caller caller,
         EventKind kind = EventKind::atomic_update) {
  Thread* self = this_thread;
  if (self == nullptr) {
    for (T old = real_load(address);;) {
      const T seen = real_compare_and_swap(address, old, static_cast<T>(change(old)));
      if (std::exchange(old, seen) == seen) return seen;
    }
  }
  begin(*self, kind, address, order, caller);
  const T old = *address;
  const auto value = static_cast<T>(change(old));
  *address = value;
  emit(*self, value);
  return old;
}

template <class T>
bool compare_exchange(volatile T* address, T& expected, T desired, bool weak, int order,
                      int failure_order, Caller caller) {
  Thread* self = this_thread;
  if (self == nullptr) {
    const T seen = real_compare_and_swap(address, expected, desired);
    return std::exchange(expected, seen) == seen;
  }
  begin(*self, EventKind::atomic_update, address, order, caller);
  const T old = *address;
  const bool is_spurious =
      old == expected && weak &&
      engine->is_spurious(*self, &NondeterminismOptions::spurious_cas_failures);
  if (old != expected || is_spurious) {
    expected = old;
    Engine::amend(*self, {sizeof(T), order_of(failure_order)});
    emit(*self, old, is_spurious ? kFailed | kSpurious : kFailed);
    return false;
  }
  *address = desired;
  emit(*self, desired);
  return true;
}

}  // namespace

#define STRESSMIN_UPDATE_HOOK(bits, name, result)                                                 \
  STRESSMIN_EXPORT Word##bits __tsan_atomic##bits##_##name(volatile Word##bits* address,          \
                                                           Word##bits operand, int order) {       \
    return update(                                                                                \
        address, [=]([[maybe_unused]] Word##bits old) { return result; }, order, Caller::here()); \
  }

#define STRESSMIN_ATOMIC_HOOKS(bits)                                                           \
  STRESSMIN_UPDATE_HOOK(bits, exchange, operand)                                               \
  STRESSMIN_UPDATE_HOOK(bits, fetch_add, old + operand)                                        \
  STRESSMIN_UPDATE_HOOK(bits, fetch_sub, old - operand)                                        \
  STRESSMIN_UPDATE_HOOK(bits, fetch_and, (old & operand))                                      \
  STRESSMIN_UPDATE_HOOK(bits, fetch_or, old | operand)                                         \
  STRESSMIN_UPDATE_HOOK(bits, fetch_xor, old ^ operand)                                        \
  STRESSMIN_UPDATE_HOOK(bits, fetch_nand, ~(old & operand))                                    \
  STRESSMIN_EXPORT Word##bits __tsan_atomic##bits##_load(const volatile Word##bits* address,   \
                                                         int order) {                          \
    return load(address, order, Caller::here());                                               \
  }                                                                                            \
  STRESSMIN_EXPORT void __tsan_atomic##bits##_store(volatile Word##bits* address,              \
                                                    Word##bits value, int order) {             \
    update(                                                                                    \
        address, [=](Word##bits /*old*/) { return value; }, order, Caller::here(),             \
        EventKind::atomic_store);                                                              \
  }                                                                                            \
  STRESSMIN_EXPORT int __tsan_atomic##bits##_compare_exchange_strong(                          \
      volatile Word##bits* address, Word##bits* expected, Word##bits desired, int order,       \
      int failure_order) {                                                                     \
    return compare_exchange(address, *expected, desired, false, order, failure_order,          \
                            Caller::here());                                                   \
  }                                                                                            \
  STRESSMIN_EXPORT int __tsan_atomic##bits##_compare_exchange_weak(                            \
      volatile Word##bits* address, Word##bits* expected, Word##bits desired, int order,       \
      int failure_order) {                                                                     \
    return compare_exchange(address, *expected, desired, true, order, failure_order,           \
                            Caller::here());                                                   \
  }                                                                                            \
  STRESSMIN_EXPORT Word##bits __tsan_atomic##bits##_compare_exchange_val(                      \
      volatile Word##bits* address, Word##bits expected, Word##bits desired, int order,        \
      int failure_order) {                                                                     \
    compare_exchange(address, expected, desired, false, order, failure_order, Caller::here()); \
    return expected;                                                                           \
  }

STRESSMIN_ATOMIC_HOOKS(8)
STRESSMIN_ATOMIC_HOOKS(16)
STRESSMIN_ATOMIC_HOOKS(32)
STRESSMIN_ATOMIC_HOOKS(64)
STRESSMIN_ATOMIC_HOOKS(128)

STRESSMIN_EXPORT void __tsan_atomic_thread_fence(int order) {
  Thread* self = this_thread;
  if (self == nullptr) return __atomic_thread_fence(__ATOMIC_SEQ_CST);
  engine->step_unless_alone(*self, EventKind::fence, nullptr, Caller::here(), {0, order_of(order)});
  engine->emit_memory(*self, 0);
}

STRESSMIN_EXPORT void __tsan_atomic_signal_fence(int /*order*/) {}

}  // namespace stressmin
