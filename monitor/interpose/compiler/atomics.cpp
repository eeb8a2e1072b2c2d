// The hooks that the compiler puts in place of atomic operations, and the functions of libatomic.

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <optional>

#include "monitor/interpose/compiler/atomic_operations.hpp"

namespace stressmin::atomics {
namespace {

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

bool exchange_bytes(ByteExchange exchange, Caller caller);

/// Makes an update as a load and a store.
bool exchange_in_two_steps(const ByteExchange& exchange, Caller caller) {
  const auto size = exchange.size;
  auto* seen = static_cast<std::byte*>(__builtin_alloca(size));
  const int load_order = order_of_load(exchange.order);
  const int store_order = order_of_store(exchange.order);
  exchange_bytes({EventKind::atomic_load, size, exchange.address, seen, nullptr, load_order},
                 caller);
  const bool succeeds = apply_to(seen, exchange);
  if (succeeds)
    exchange_bytes({EventKind::atomic_store, size, exchange.address, nullptr, seen, store_order},
                   caller);
  return succeeds;
}

bool exchange_bytes(ByteExchange exchange, Caller caller) {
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
  const std::optional<Operator> mutation =
      mutation_of(*self, exchange.kind, exchange.order, caller);
  if (mutation == Operator::split_atomic) return exchange_in_two_steps(exchange, caller);
  if (mutation == Operator::weaken_order)
    exchange.order = exchange.failure_order = __ATOMIC_RELAXED;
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
    store(address, value, order, Caller::here());                                              \
  }                                                                                            \
  STRESSMIN_EXPORT void __stressmin_atomic##bits##_store_before_cpp20(                         \
      volatile Word##bits* address, Word##bits value, int order) {                             \
    store(address, value, order, Caller::here(), true);                                        \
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
  store(address, value, order, Caller::here());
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
  if (mutation_of(*self, EventKind::fence, order, Caller::here()) ||
      leaf::take_fence(order, Caller::here()))
    return;
  engine->step_unless_alone(*self, EventKind::fence, nullptr, Caller::here(), {0, order_of(order)});
  if (engine->weak_memory().models_atomic(*self, order_of(order)))
    engine->weak_memory().make_fence(*self, order_of(order));
  engine->emit_memory(*self, 0);
  engine->start_countdown(*self);
}

STRESSMIN_EXPORT void __tsan_atomic_signal_fence(int /*order*/) {}

}  // namespace stressmin::atomics
