#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// Programs hash and compare addresses, so addresses are inputs of a run. Everything that a test
// can point to therefore sits at a fixed address, in a zone that Linux never hands out by itself.

namespace stressmin {

inline constexpr std::size_t kPageSize = 4096;
inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;
inline constexpr std::size_t kGibibyte = std::size_t{1} << 30;

inline constexpr std::uintptr_t kZoneBegin = 0x1000'0000'0000;
/// glibc's pthread_exit unwinds only frames that lie below the thread's control block.
inline constexpr std::uintptr_t kStacksBase = kZoneBegin;
inline constexpr std::size_t kStackStride = 256 * kMebibyte;
inline constexpr std::uintptr_t kThreadStorageBase = 0x1400'0000'0000;
inline constexpr std::uintptr_t kHeapBase = 0x1800'0000'0000;
inline constexpr std::uintptr_t kHeapShadowBase = 0x1900'0000'0000;
inline constexpr std::uintptr_t kHeapChunksBase = 0x1980'0000'0000;
inline constexpr std::uintptr_t kArenaBase = 0x1a00'0000'0000;
/// Nothing is mapped here. These addresses stand for pipes, ports and the like in events.
inline constexpr std::uintptr_t kKernelObjectBase = 0x1a80'0000'0000;
inline constexpr std::uintptr_t kChannelBase = 0x1b00'0000'0000;
inline constexpr std::uintptr_t kZoneEnd = 0x1c00'0000'0000;

struct AddressRange {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;

  [[nodiscard]] bool contains(std::uintptr_t address) const { return address - low < high - low; }
  [[nodiscard]] std::size_t size() const { return high - low; }
};

constexpr std::size_t round_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

/// memcpy for a few kilobytes that are in the cache. For so many, glibc would use `rep movsb`,
/// which takes twice as long.
inline void copy_cached(void* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t kPiece = 2048;
  for (std::size_t done = 0; done < size; done += kPiece) {
    std::size_t piece = size - done < kPiece ? size - done : kPiece;
    asm("" : "+r"(piece));  // or the compiler, knowing it to be small, would use that itself
    std::memcpy(static_cast<std::byte*>(to) + done, from + done, piece);
  }
}

/// Maps zeroed memory at exactly this place. Returns false if the system has none to give.
bool map_fixed(std::uintptr_t address, std::size_t size);

/// Memory at a fixed address that is mapped as it is needed.
class GrowingMapping {
 public:
  /// One that is `dense` will be written from end to end, so large pages save it most of its
  /// faults.
  explicit constexpr GrowingMapping(std::uintptr_t base, bool is_dense = false)
      : base_(base), is_dense_(is_dense) {}

  /// Makes sure that the first `size` bytes are mapped.
  [[nodiscard]] bool reach(std::size_t size) { return size <= mapped_ || grow(size); }

  /// Zeroes the bytes with the offsets [begin, end).
  void clear(std::size_t begin, std::size_t end) const;

 private:
  bool grow(std::size_t size);

  std::uintptr_t base_;
  bool is_dense_;
  std::size_t mapped_ = 0;
};

}  // namespace stressmin
