// The hooks that the compiler puts in place of atomic operations. In a run with weak memory they
// go through the model, and otherwise straight to memory.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/interpose/real.hpp"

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
weak::Access access_to(const volatile T* address, weak::Access::Kind kind, int order) {
  return {.kind = kind,
          .order = order_of(order),
          .size = sizeof(T),
          .address = reinterpret_cast<std::uintptr_t>(address),
          .in_memory = *address};
}

template <class T>
T load(const volatile T* address, int order, Caller caller) {
  Thread* self = this_thread;
  if (self == nullptr) return real_load(address);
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

/// Replaces the value with `change(value)`, and returns the old one.
template <class T>
T update(volatile T* address, auto change, int order, Caller caller,
         EventKind kind = EventKind::atomic_update, bool continues_sequence = false) {
  Thread* self = this_thread;
  if (self == nullptr) {
    for (T old = real_load(address);;) {
      const T seen = real_compare_and_swap(address, old, static_cast<T>(change(old)));
      if (std::exchange(old, seen) == seen) return seen;
    }
  }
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

template <class T>
bool compare_exchange_in_run(Thread* self, volatile T* address, T& expected, T desired,
                             bool may_fail, int order, int failure_order, Caller caller) {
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

/// An atomic operation on any number of bytes.
struct ByteExchange {
  EventKind kind;
  std::size_t size;
  void* address;
  void* old;            // gets what was there, if it is not null
  const void* desired;  // is put there, likewise
  int order;
  int failure_order;
  bool compares = false;  // with what `old` holds
};

bool apply_to(void* bytes, const ByteExchange& exchange) {
  const bool succeeds = !exchange.compares || std::memcmp(bytes, exchange.old, exchange.size) == 0;
  for (std::size_t at = 0; at < exchange.size; ++at) {
    std::byte& byte = static_cast<std::byte*>(bytes)[at];
    const std::byte seen =
        succeeds && exchange.desired != nullptr
            ? std::exchange(byte, static_cast<const std::byte*>(exchange.desired)[at])
            : byte;
    if (exchange.old != nullptr) static_cast<std::byte*>(exchange.old)[at] = seen;
  }
  return succeeds;
}

/// What fits the processor's own atomics must use those, since other code may do so too.
template <class T>
std::optional<bool> exchange_as(const ByteExchange& exchange, Caller caller) {
  if (exchange.size != sizeof(T) ||
      reinterpret_cast<std::uintptr_t>(exchange.address) % sizeof(T) != 0)
    return std::nullopt;
  std::array<std::byte, sizeof(T)> expected{};
  if (exchange.compares) std::memcpy(expected.data(), exchange.old, sizeof(T));
  T desired{};
  if (exchange.desired != nullptr) std::memcpy(&desired, exchange.desired, sizeof(T));
  auto* address = static_cast<volatile T*>(exchange.address);
  auto old = std::bit_cast<T>(expected);
  bool succeeds = true;
  if (exchange.compares) {
    succeeds = compare_exchange(address, old, desired, false, exchange.order,
                                exchange.failure_order, caller);
  } else {
    old = exchange.desired == nullptr ? load(address, exchange.order, caller)
                                      : update(
                                            address, [=](T /*old*/) { return desired; },
                                            exchange.order, caller, exchange.kind);
  }
  if (exchange.old != nullptr) std::memcpy(exchange.old, &old, sizeof(T));
  return succeeds;
}

bool exchange_bytes(const ByteExchange& exchange, Caller caller) {
  for (const auto as_word : {exchange_as<Word128>, exchange_as<Word64>, exchange_as<Word32>,
                             exchange_as<Word16>, exchange_as<Word8>}) {
    if (const std::optional<bool> succeeds = as_word(exchange, caller)) return *succeeds;
  }
  Thread* self = this_thread;
  if (self == nullptr) {
    static constinit std::atomic_flag is_busy;
    while (is_busy.test_and_set(std::memory_order_acquire)) ::sched_yield();
    const bool succeeds = apply_to(exchange.address, exchange);
    is_busy.clear(std::memory_order_release);
    return succeeds;
  }
  engine->step_unless_alone(*self, exchange.kind, exchange.address, caller,
                            {exchange.size, order_of(exchange.order)});
  engine->check_memory(exchange.address, exchange.size);
  const bool succeeds = apply_to(exchange.address, exchange);
  if (!succeeds) Engine::amend(*self, {exchange.size, order_of(exchange.failure_order)});
  engine->emit(*self, hash_text({static_cast<const char*>(exchange.address), exchange.size}), 0,
               succeeds ? 0 : kFailed);
  return succeeds;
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
  STRESSMIN_EXPORT void __stressmin_atomic##bits##_store_before_cpp20(                         \
      volatile Word##bits* address, Word##bits value, int order) {                             \
    update(                                                                                    \
        address, [=](Word##bits /*old*/) { return value; }, order, Caller::here(),             \
        EventKind::atomic_store, true);                                                        \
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

// libatomic's functions, which compilers call for what the processor cannot do, and Clang without
// -mcx16 for 16 bytes. Their names are built in, and so have to be given in assembly.
#define STRESSMIN_LIBATOMIC(Result, name, parameters)                             \
  STRESSMIN_EXPORT Result libatomic_##name parameters __asm__("__atomic_" #name); \
  Result libatomic_##name parameters

#define STRESSMIN_LIBATOMIC_UPDATE(name, result)                                               \
  STRESSMIN_LIBATOMIC(Word128, name##_16,                                                      \
                      (volatile Word128 * address, Word128 operand, int order)) {              \
    return update(                                                                             \
        address, [=]([[maybe_unused]] Word128 old) { return result; }, order, Caller::here()); \
  }

STRESSMIN_LIBATOMIC_UPDATE(exchange, operand)
STRESSMIN_LIBATOMIC_UPDATE(fetch_add, old + operand)
STRESSMIN_LIBATOMIC_UPDATE(fetch_sub, old - operand)
STRESSMIN_LIBATOMIC_UPDATE(fetch_and, (old & operand))
STRESSMIN_LIBATOMIC_UPDATE(fetch_or, old | operand)
STRESSMIN_LIBATOMIC_UPDATE(fetch_xor, old ^ operand)
STRESSMIN_LIBATOMIC_UPDATE(fetch_nand, ~(old& operand))

STRESSMIN_LIBATOMIC(Word128, load_16, (const volatile Word128* address, int order)) {
  return load(address, order, Caller::here());
}

STRESSMIN_LIBATOMIC(void, store_16, (volatile Word128 * address, Word128 value, int order)) {
  update(
      address, [=](Word128 /*old*/) { return value; }, order, Caller::here(),
      EventKind::atomic_store);
}

STRESSMIN_LIBATOMIC(bool, compare_exchange_16,
                    (volatile Word128 * address, Word128* expected, Word128 desired, int order,
                     int failure_order)) {
  return compare_exchange(address, *expected, desired, false, order, failure_order, Caller::here());
}

STRESSMIN_LIBATOMIC(void, load, (std::size_t size, void* address, void* result, int order)) {
  exchange_bytes({EventKind::atomic_load, size, address, result, nullptr, order, order},
                 Caller::here());
}

STRESSMIN_LIBATOMIC(void, store, (std::size_t size, void* address, void* value, int order)) {
  exchange_bytes({EventKind::atomic_store, size, address, nullptr, value, order, order},
                 Caller::here());
}

STRESSMIN_LIBATOMIC(void, exchange,
                    (std::size_t size, void* address, void* value, void* result, int order)) {
  exchange_bytes({EventKind::atomic_update, size, address, result, value, order, order},
                 Caller::here());
}

STRESSMIN_LIBATOMIC(bool, compare_exchange,
                    (std::size_t size, void* address, void* expected, void* desired, int order,
                     int failure_order)) {
  return exchange_bytes(
      {EventKind::atomic_update, size, address, expected, desired, order, failure_order, true},
      Caller::here());
}

STRESSMIN_EXPORT void __tsan_atomic_thread_fence(int order) {
  Thread* self = this_thread;
  if (self == nullptr) return __atomic_thread_fence(__ATOMIC_SEQ_CST);
  engine->step_unless_alone(*self, EventKind::fence, nullptr, Caller::here(), {0, order_of(order)});
  if (engine->weak_memory().models_atomic(*self, order_of(order)))
    engine->weak_memory().make_fence(*self, order_of(order));
  engine->emit_memory(*self, 0);
}

STRESSMIN_EXPORT void __tsan_atomic_signal_fence(int /*order*/) {}

}  // namespace stressmin
