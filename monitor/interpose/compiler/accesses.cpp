// The hooks that the compiler's ThreadSanitizer pass puts before plain reads and writes, and the
// copies and fills that the linker's --wrap sends here from instrumented code.

#include <cstring>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/interceptor.hpp"
#include "monitor/engine/leaf.hpp"
#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

[[gnu::noinline, gnu::flatten]] void step_in_full(const void* address, std::size_t size,
                                                  EventKind kind, Caller caller,
                                                  MemoryOrder order = MemoryOrder::relaxed) {
  Thread* self = this_thread;
  if (self == nullptr) return;
  if (self->scopes.intercepts_accesses()) [[unlikely]] {
    interceptor->meet_access(*self, caller);
  }
  engine->step_unless_alone(*self, kind, address, caller, {size, order});
  engine->check_memory(address, size);
  engine->emit_access(*self);
  engine->start_countdown(*self);
}

[[gnu::always_inline]] inline void on_access(EventKind kind, const void* address,
                                             std::size_t size) {
  if (size != 0 && !leaf::take_access(kind, address, size, Caller::here()))
    step_in_full(address, size, kind, Caller::here());
}

[[gnu::always_inline]] inline void on_read(const void* address, std::size_t size) {
  on_access(EventKind::read, address, size);
}

[[gnu::always_inline]] inline void on_write(const void* address, std::size_t size) {
  on_access(EventKind::write, address, size);
}

/// Code that orders threads in assembly has `volatile` for its atomic loads and stores. Those then
/// follow the rules of machine code, which has the same ambiguity.
[[gnu::always_inline]] inline void on_volatile(EventKind kind, const void* address,
                                               std::size_t size) {
  Thread* self = this_thread;
  if (self == nullptr) return;
  const auto word = self->volatile_address = reinterpret_cast<std::uintptr_t>(address);
  if (!engine->modules().have_atomics_in_assembly() || size > sizeof word || word % size != 0)
    return on_access(kind, address, size);
  const bool follows_load = self->shared_loads.has(word);
  if (kind == EventKind::read && !follows_load) self->shared_loads.add(word);
  if (leaf::take_ordering_access(kind, address, size, Caller::here())) return;
  step_in_full(address, size, kind, Caller::here(),
               kind == EventKind::read ? MemoryOrder::acquire
               : follows_load          ? MemoryOrder::acq_rel
                                       : MemoryOrder::release);
}

[[gnu::always_inline]] inline void* copy(void* to, const void* from, std::size_t size) {
  on_read(from, size);
  // Another thread may run before the write, so a short copy carries what it read over to it.
  std::array<std::byte, 256> carried;
  if (this_thread != nullptr && size != 0 && size <= carried.size()) {
    from = std::memcpy(carried.data(), from, size);
  }
  on_write(to, size);
  if (this_thread != nullptr && size != 0) engine->check_memory(from, size);
  return std::memmove(to, from, size);
}

}  // namespace

#define STRESSMIN_ACCESS_HOOKS(prefix, size)                                                \
  STRESSMIN_EXPORT __attribute__((flatten)) void prefix##read##size(const void* address) {  \
    on_read(address, size);                                                                 \
  }                                                                                         \
  STRESSMIN_EXPORT __attribute__((flatten)) void prefix##write##size(const void* address) { \
    on_write(address, size);                                                                \
  }                                                                                         \
  STRESSMIN_EXPORT                                                                          \
  __attribute__((flatten)) void prefix##volatile_read##size(const void* address) {          \
    on_volatile(EventKind::read, address, size);                                            \
  }                                                                                         \
  STRESSMIN_EXPORT                                                                          \
  __attribute__((flatten)) void prefix##volatile_write##size(const void* address) {         \
    on_volatile(EventKind::write, address, size);                                           \
  }                                                                                         \
  STRESSMIN_EXPORT void prefix##read_write##size(const void* address) { on_write(address, size); }

STRESSMIN_ACCESS_HOOKS(__tsan_, 1)
STRESSMIN_ACCESS_HOOKS(__tsan_, 2)
STRESSMIN_ACCESS_HOOKS(__tsan_, 4)
STRESSMIN_ACCESS_HOOKS(__tsan_, 8)
STRESSMIN_ACCESS_HOOKS(__tsan_, 16)
STRESSMIN_ACCESS_HOOKS(__tsan_unaligned_, 2)
STRESSMIN_ACCESS_HOOKS(__tsan_unaligned_, 4)
STRESSMIN_ACCESS_HOOKS(__tsan_unaligned_, 8)
STRESSMIN_ACCESS_HOOKS(__tsan_unaligned_, 16)

#define STRESSMIN_UNALIGNED_HOOKS(bits)                                                        \
  STRESSMIN_EXPORT std::uint##bits##_t __sanitizer_unaligned_load##bits(const void* address) { \
    std::uint##bits##_t value = 0;                                                             \
    on_read(address, sizeof value);                                                            \
    std::memcpy(&value, address, sizeof value);                                                \
    return value;                                                                              \
  }                                                                                            \
  STRESSMIN_EXPORT void __sanitizer_unaligned_store##bits(void* address,                       \
                                                          std::uint##bits##_t value) {         \
    on_write(address, sizeof value);                                                           \
    std::memcpy(address, &value, sizeof value);                                                \
  }

STRESSMIN_UNALIGNED_HOOKS(16)
STRESSMIN_UNALIGNED_HOOKS(32)
STRESSMIN_UNALIGNED_HOOKS(64)

STRESSMIN_EXPORT void __tsan_read_range(const void* address, std::size_t size) {
  on_read(address, size);
}

STRESSMIN_EXPORT void __tsan_write_range(const void* address, std::size_t size) {
  on_write(address, size);
}

STRESSMIN_EXPORT void __tsan_vptr_read(void* const* slot) { on_read(slot, sizeof *slot); }

// A destructor begins by storing the pointer that is there already, and only then stops its
// threads.
STRESSMIN_EXPORT void __tsan_vptr_update(void* const* slot, void* value) {
  Thread* self = this_thread;
  if (self == nullptr || leaf::take_access(EventKind::write, slot, sizeof *slot, Caller::here()))
    return;
  engine->step_unless_alone(*self, EventKind::write, slot, Caller::here(),
                            {sizeof *slot, MemoryOrder::relaxed});
  engine->check_memory(slot, sizeof *slot);
  engine->emit_access(*self, engine->analysis().listener() != nullptr &&
                                 cpu::peek(self->operation.address, sizeof *slot) ==
                                     reinterpret_cast<std::uintptr_t>(value));
  engine->start_countdown(*self);
}

// Clang 15 and later call the __tsan_ names themselves.
#define STRESSMIN_COPY_HOOKS(prefix)                                                     \
  STRESSMIN_EXPORT void* prefix##memcpy(void* to, const void* from, std::size_t size) {  \
    return copy(to, from, size);                                                         \
  }                                                                                      \
  STRESSMIN_EXPORT void* prefix##memmove(void* to, const void* from, std::size_t size) { \
    return copy(to, from, size);                                                         \
  }                                                                                      \
  STRESSMIN_EXPORT void* prefix##memset(void* to, int byte, std::size_t size) {          \
    on_write(to, size);                                                                  \
    return std::memset(to, byte, size);                                                  \
  }

STRESSMIN_COPY_HOOKS(__wrap_)
STRESSMIN_COPY_HOOKS(__tsan_)

// What _FORTIFY_SOURCE turns them into.

extern "C" [[noreturn]] void __chk_fail();

STRESSMIN_EXPORT void* __wrap___memcpy_chk(void* to, const void* from, std::size_t size,
                                           std::size_t room) {
  if (size > room) __chk_fail();
  return copy(to, from, size);
}

STRESSMIN_EXPORT void* __wrap___memmove_chk(void* to, const void* from, std::size_t size,
                                            std::size_t room) {
  if (size > room) __chk_fail();
  return copy(to, from, size);
}

STRESSMIN_EXPORT void* __wrap___memset_chk(void* to, int byte, std::size_t size, std::size_t room) {
  if (size > room) __chk_fail();
  on_write(to, size);
  return std::memset(to, byte, size);
}

}  // namespace stressmin
