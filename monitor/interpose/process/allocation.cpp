// malloc and its kin. The test's blocks come from the engine's heap and the runtime's from its
// arena. Blocks that libraries took from glibc before the run began are never given back.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/interpose/compiler/exceptions.hpp"
#include "monitor/interpose/process/arena.hpp"
#include "monitor/interpose/real.hpp"

// dlsym allocates, so these cannot be looked up like the other real functions.
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* block);
}

namespace stressmin {
namespace {

Heap::Origin origin_of(const Thread& self, Caller caller) {
  EventRecorder* recorder = engine->recorder();
  return {self.index,
          recorder == nullptr ? kNone : recorder->call_stacks().locate(caller, self.stack).index};
}

void* allocate_for_test(const Thread& self, std::size_t size, std::size_t alignment, bool zeroed,
                        Caller caller) {
  const Heap::Origin origin = origin_of(self, caller);
  void* block = engine->heap().allocate(size, alignment, zeroed, origin);
  // A request that no machine would grant fails as it does for real.
  constexpr std::size_t kBeyondAnyMachine = 1024 * kGibibyte;
  if (block == nullptr && size < kBeyondAnyMachine) {
    // Under `ulimit -v` the stacks may have taken the room.
    if (engine->threads().live().size() * (self.stack.high - self.stack.low) >
            2 * (engine->heap().used() + size) &&
        !engine->threads().is_alone())
      engine->endings().give_up(Ending::limit, Diagnosis{Fault::no_room_for_thread});
    engine->endings().give_up(
        Ending::limit,
        "the test's heap is full (it holds up to 16 GiB, or what `ulimit -v` leaves); "
        "allocate less");
  }
  if (block != nullptr) engine->analysis().note_allocation(self, block, size, caller);
  if (EventRecorder* recorder = engine->recorder(); recorder != nullptr && block != nullptr) {
    recorder->add_allocation({.kind = Region::Kind::heap,
                              .address = reinterpret_cast<std::uintptr_t>(block),
                              .size = size,
                              .thread = self.index,
                              .call_stack = origin.call_stack});
  }
  return block;
}

void* allocate(std::size_t size, std::size_t alignment, bool zeroed, Caller caller) {
  alignment = std::bit_ceil(std::clamp(alignment, Heap::kAlignment, Heap::kCapacity));
  void* block = nullptr;
  if (const Thread* self = this_thread) {
    block = allocate_for_test(*self, size, alignment, zeroed, caller);
  } else {
    block = arena::allocate(size, alignment);
    if (zeroed && block != nullptr) std::memset(block, 0, size);
  }
  if (block == nullptr) errno = ENOMEM;
  return block;
}

bool is_from_glibc(const void* block) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  return address < kZoneBegin || address >= kZoneEnd;
}

void check_block(const void* block) {
  if (!engine->heap().is_live_block(block))
    engine->endings().fail(engine->heap().describe_bad_free(block));
}

void release(void* block, Caller caller) {
  Thread* self = this_thread;
  if (arena::owns(block)) return arena::release(block);
  if (self == nullptr || block == nullptr) return;
  if (is_from_glibc(block) &&
      engine->modules().find(reinterpret_cast<std::uintptr_t>(block)) == kNone) {
    return;
  }
  const bool is_step = !engine->modules().in_c_library(caller.return_address());
  if (is_step) engine->step_unless_alone(*self, EventKind::free, block, caller);
  check_block(block);
  if (is_step) {
    Engine::amend(*self, {Heap::size_of(block)});
    engine->emit_memory(*self, Heap::size_of(block));
    if (self->exception_releases != 0) note_free_in_exception_release(*self);
  }
  engine->heap().release(block, origin_of(*self, caller));
  if (is_step) engine->start_countdown(*self);
}

std::size_t size_of(void* block) {
  if (is_from_glibc(block)) return REAL(malloc_usable_size)(block);
  return arena::owns(block) ? arena::size_of(block) : Heap::size_of(block);
}

void* allocate_aligned(std::size_t alignment, std::size_t size, Caller caller) {
  return arena::is_active() ? allocate(size, alignment, false, caller)
                            : __libc_memalign(alignment, size);
}

}  // namespace

STRESSMIN_EXPORT void* malloc(std::size_t size) noexcept {
  return arena::is_active() ? allocate(size, 0, false, Caller::here()) : __libc_malloc(size);
}

STRESSMIN_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  if (!arena::is_active()) return __libc_calloc(count, size);
  std::size_t total = 0;
  if (__builtin_mul_overflow(count, size, &total)) total = SIZE_MAX;
  return allocate(total, 0, true, Caller::here());
}

STRESSMIN_EXPORT void free(void* block) noexcept {
  if (arena::is_active()) return release(block, Caller::here());
  if (is_from_glibc(block)) __libc_free(block);
}

STRESSMIN_EXPORT void* realloc(void* block, std::size_t size) noexcept {
  if (!arena::is_active() && is_from_glibc(block)) return __libc_realloc(block, size);
  if (this_thread != nullptr && !is_from_glibc(block) && !arena::owns(block)) check_block(block);
  void* moved = nullptr;
  if (block == nullptr || size != 0) {
    moved = arena::is_active() ? allocate(size, 0, false, Caller::here()) : __libc_malloc(size);
    if (block == nullptr || moved == nullptr) return moved;
    std::memcpy(moved, block, std::min(size, size_of(block)));
  }
  if (arena::is_active()) release(block, Caller::here());
  return moved;
}

STRESSMIN_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocate_aligned(alignment, size, Caller::here());
}

STRESSMIN_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate_aligned(alignment, size, Caller::here());
}

STRESSMIN_EXPORT void* valloc(std::size_t size) noexcept {
  return allocate_aligned(kPageSize, size, Caller::here());
}

STRESSMIN_EXPORT void* pvalloc(std::size_t size) noexcept {
  return allocate_aligned(kPageSize, round_up(size, kPageSize), Caller::here());
}

STRESSMIN_EXPORT int posix_memalign(void** result, std::size_t alignment,
                                    std::size_t size) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* block = allocate_aligned(alignment, size, Caller::here());
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

STRESSMIN_EXPORT void* mmap(void* wanted, std::size_t size, int protection, int flags,
                            int descriptor, off_t offset) noexcept {
  // An allocator may call this while dlsym is calling the allocator.
  const long result =
      this_thread == nullptr
          ? kernel::native(SYS_mmap, wanted, size, protection, flags, descriptor, offset)
          : model(SYS_mmap, false, wanted, size, protection, flags, descriptor, offset);
  return reinterpret_cast<void*>(with_errno_of(result));
}

STRESSMIN_EXPORT __attribute__((alias("mmap"))) void* mmap64(void* wanted, std::size_t size,
                                                             int protection, int flags,
                                                             int descriptor,
                                                             off64_t offset) noexcept;

STRESSMIN_EXPORT int munmap(void* address, std::size_t size) noexcept {
  return static_cast<int>(with_errno_of(this_thread == nullptr
                                            ? kernel::native(SYS_munmap, address, size)
                                            : model(SYS_munmap, false, address, size)));
}

STRESSMIN_EXPORT std::size_t malloc_usable_size(void* block) noexcept { return size_of(block); }

}  // namespace stressmin
