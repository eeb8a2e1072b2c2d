#include "monitor/interpose/process/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "monitor/engine/engine.hpp"

namespace stressmin::arena {
namespace {

constexpr std::size_t kCapacity = 64 * kGibibyte;

/// Each block is a power of two in size, and keeps the exponent just before its start.
struct alignas(std::max_align_t) Header {
  std::size_t order;
  void* next_free;
};

constinit bool active = false;
constinit GrowingMapping memory{kArenaBase, true};
constinit std::size_t used = 0;
constinit std::array<void*, 64> free_blocks{};

Header& header_of(const void* block) {
  return *(static_cast<Header*>(const_cast<void*>(block)) - 1);
}

}  // namespace

void set_active(bool value) { active = value; }
bool is_active() { return active; }

bool owns(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - kArenaBase < kCapacity;
}

void* allocate(std::size_t size, std::size_t alignment) {
  if (size >= kCapacity) return nullptr;
  const std::size_t order = std::bit_width(std::max(size, sizeof(Header)) - 1);
  if (free_blocks[order] != nullptr && alignment <= alignof(Header)) {
    return std::exchange(free_blocks[order], header_of(free_blocks[order]).next_free);
  }
  const std::size_t start = round_up(used + sizeof(Header), alignment);
  const std::size_t end = start + (std::size_t{1} << order);
  if (end > kCapacity || !memory.reach(end)) return nullptr;
  used = end;
  void* block = reinterpret_cast<void*>(kArenaBase + start);
  header_of(block).order = order;
  return block;
}

void release(void* block) {
  Header& header = header_of(block);
  // A growing table leaves blocks behind that would otherwise take as much memory as it does.
  if (size_of(block) >= 8 * kMebibyte) {
    const std::uintptr_t begin = round_up(reinterpret_cast<std::uintptr_t>(block), kPageSize);
    ::madvise(reinterpret_cast<void*>(begin), size_of(block) - kPageSize, MADV_DONTNEED);
  }
  header.next_free = std::exchange(free_blocks[header.order], block);
}

std::size_t size_of(const void* block) { return std::size_t{1} << header_of(block).order; }

}  // namespace stressmin::arena

// The linker script keeps these inside the runtime library. The test has its own.

void* operator new(std::size_t size) {
  void* block = stressmin::arena::active ? stressmin::arena::allocate(size) : std::malloc(size);
  if (block != nullptr) return block;
  // In a run, an exception would pass for the test's own.
  if (!stressmin::arena::active || stressmin::engine == nullptr) throw std::bad_alloc();
  stressmin::engine->status().raise(stressmin::Notice::out_of_memory);
  stressmin::this_thread = nullptr;
  ::_exit(2);
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return stressmin::arena::active ? stressmin::arena::allocate(size) : std::malloc(size);
}

void operator delete(void* block) noexcept {
  if (!stressmin::arena::owns(block)) return std::free(block);
  if (stressmin::arena::active) stressmin::arena::release(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
