#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "monitor/engine/memory/address_space.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// The test's heap: at a fixed address, empty and zeroed at the start of each run, and aware of
/// which blocks are live.
///
/// Two goals conflict. A use after free shows only while the block stays free, and an ABA bug only
/// if it is handed out again. So the seed decides: half of all runs reuse a block at once, and the
/// others keep freed blocks aside for as long as they can. The set-up is the same for all
/// seeds: what it frees is never handed out again, up to a limit.
class Heap {
 public:
  static constexpr std::size_t kAlignment = 16;
  static constexpr std::size_t kCapacity = 16 * kGibibyte;

  /// Who allocated or freed a block. Known only in recorded runs.
  struct Origin {
    ThreadIndex thread = kNone;
    CallStackIndex call_stack = kNone;
  };

  enum class State : std::uint8_t { live, freed, header };

  /// Goes back to the saved state, or to an empty heap. The caller puts back what `memory` has
  /// listed.
  void rewind();
  void save() { saved_ = {used_, withheld_bytes_, free_bytes_, largest_freed_, free_lists_}; }
  /// Returns where all is that the heap holds and knows of its blocks.
  [[nodiscard]] std::vector<AddressRange> memory() const;
  void end_set_up(std::uint64_t seed);

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] bool reuses_at_once() const { return reuses_at_once_; }

  /// Returns null if there is no room.
  void* allocate(std::size_t size, std::size_t alignment, bool zeroed, Origin origin);

  /// `block` must be live.
  void release(void* block, Origin origin);

  [[nodiscard]] static bool owns(const void* address) { return offset_of(address) < kCapacity; }
  [[nodiscard]] bool is_live_block(const void* block) const;
  [[nodiscard]] static std::size_t size_of(const void* block) { return header_of(block).size; }

  /// Returns false for freed memory and for the gaps between blocks. Checks the first and the last
  /// byte.
  [[nodiscard, gnu::always_inline]] bool is_usable(const void* address, std::size_t size) const {
    const std::uintptr_t offset = offset_of(address);
    if (offset >= used_) return true;
    return state_at(offset) == State::live && chunk_state_at(offset) == State::live &&
           (size <= kAlignment - offset % kAlignment ||
            state_at(last_of(offset, size)) == State::live);
  }

  /// Returns the block, live or freed, that holds the address. Its size is 0 if there is none.
  [[nodiscard]] Region block_around(std::uintptr_t address) const;

  /// Returns whether an allocation of this run could have had a freed block.
  [[nodiscard]] bool has_had_a_choice() const { return has_had_a_choice_; }

  [[nodiscard]] Failure describe_bad_access(const void* address, std::size_t size) const;
  [[nodiscard]] Failure describe_bad_free(const void* block) const;

 private:
  /// Sits before each block. Being marked in the shadow, it is also the gap that catches overflows.
  struct Header {
    static constexpr std::uint64_t kSeal = 0x5ea1'ed0b'10c4'5ea1;

    std::uint64_t seal = kSeal;  // code without hooks can overwrite the header unseen
    std::uint64_t size = 0;
    Origin allocated;
    Origin freed;
  };

  /// The free blocks of one size, oldest first.
  struct FreeList {
    std::vector<void*> blocks;
    std::size_t taken = 0;
  };

  using FreeLists = std::array<FreeList, 160>;

  struct Saved {
    std::size_t used = 0;
    std::size_t withheld_bytes = 0;
    std::size_t free_bytes = 0;
    std::size_t largest_freed = 0;
    FreeLists free_lists;
  };

  /// A large block is marked as freed chunk by chunk, which takes next to no time.
  static constexpr std::size_t kChunk = 32 * 1024;

  [[gnu::always_inline]] static std::uintptr_t offset_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) - kHeapBase;
  }
  static State& state_at(std::uintptr_t offset) {
    return reinterpret_cast<State*>(kHeapShadowBase)[offset / kAlignment];
  }
  static State& chunk_state_at(std::uintptr_t offset) {
    return reinterpret_cast<State*>(kHeapChunksBase)[offset / kChunk];
  }
  static bool is_freed(std::uintptr_t offset) {
    return state_at(offset) == State::freed || chunk_state_at(offset) == State::freed;
  }
  static Header& header_of(const void* block) {
    return *(static_cast<Header*>(const_cast<void*>(block)) - 1);
  }
  [[nodiscard]] std::uintptr_t last_of(std::uintptr_t offset, std::size_t size) const {
    return size > used_ - offset ? used_ - 1 : offset + size - 1;
  }
  static void mark(const void* address, std::size_t size, State state);
  static void mark_block(const void* block, std::size_t capacity, State state);
  static Failure describe(Fault fault, std::uintptr_t block_offset);

  void* take_free_block(std::size_t size_class, std::size_t alignment);
  void* take_new_block(std::size_t capacity, std::size_t alignment);

  GrowingMapping memory_{kHeapBase};
  GrowingMapping shadow_{kHeapShadowBase};
  GrowingMapping chunks_{kHeapChunksBase};
  std::size_t used_ = 0;
  FreeLists free_lists_;
  std::size_t withheld_bytes_ = 0;
  std::size_t free_bytes_ = 0;
  std::size_t largest_freed_ = 0;  // size class
  bool is_in_set_up_ = true;
  bool reuses_at_once_ = true;
  bool has_had_a_choice_ = false;
  Saved saved_;
};

}  // namespace stressmin
