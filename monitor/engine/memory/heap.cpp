#include "monitor/engine/memory/heap.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "trace/scenario.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kQuarantine = 64 * kMebibyte;

/// Sizes go up in steps of 16 to 128, and then in four steps for each doubling.
struct SizeClass {
  std::size_t index;
  std::size_t capacity;
};

SizeClass size_class_of(std::size_t size) {
  const std::size_t units = (std::max<std::size_t>(size, 1) - 1) / Heap::kAlignment;
  const std::size_t shift = std::max<std::size_t>(std::bit_width(units), 3) - 3;
  return {shift * 4 + (units >> shift), (((units >> shift) + 1) << shift) * Heap::kAlignment};
}

}  // namespace

void Heap::rewind() {
  memory_.clear(saved_.used, used_);
  shadow_.clear(saved_.used / kAlignment, used_ / kAlignment);
  chunks_.clear(saved_.used / kChunk, used_ / kChunk);
  for (std::size_t index = 0; index <= largest_freed_; ++index)
    free_lists_[index] = saved_.free_lists[index];
  used_ = saved_.used;
  withheld_bytes_ = saved_.withheld_bytes;
  free_bytes_ = saved_.free_bytes;
  largest_freed_ = saved_.largest_freed;
  is_in_set_up_ = reuses_at_once_ = true;
  has_had_a_choice_ = false;
}

std::vector<AddressRange> Heap::memory() const {
  return {{kHeapBase, kHeapBase + used_},
          {kHeapShadowBase, kHeapShadowBase + used_ / kAlignment},
          {kHeapChunksBase, kHeapChunksBase + used_ / kChunk}};
}

void Heap::end_set_up(std::uint64_t seed) {
  if (!std::exchange(is_in_set_up_, false)) return;
  reuses_at_once_ = Scenario::reuses_blocks(seed);
  has_had_a_choice_ = false;
}

void* Heap::allocate(std::size_t size, std::size_t alignment, bool zeroed, Origin origin) {
  if (size >= kCapacity || alignment >= kCapacity) return nullptr;
  const SizeClass size_class = size_class_of(size);
  void* block = take_free_block(size_class.index, alignment);
  if (block != nullptr) {
    free_bytes_ -= size_class.capacity;
    mark_block(block, size_class.capacity, State::live);
    if (zeroed) std::memset(block, 0, size);
  } else {
    block = take_new_block(size_class.capacity, std::max(alignment, kAlignment));
  }
  if (block != nullptr) header_of(block) = {.size = size, .allocated = origin};
  return block;
}

void Heap::release(void* block, Origin origin) {
  Header& header = header_of(block);
  header.freed = origin;
  const SizeClass size_class = size_class_of(header.size);
  mark_block(block, size_class.capacity, State::freed);
  if (is_in_set_up_ && withheld_bytes_ < kQuarantine) {
    withheld_bytes_ += size_class.capacity;
    return;
  }
  free_lists_[size_class.index].blocks.push_back(block);
  free_bytes_ += size_class.capacity;
  largest_freed_ = std::max(largest_freed_, size_class.index);
}

bool Heap::is_live_block(const void* block) const {
  const std::uintptr_t offset = offset_of(block);
  return offset >= sizeof(Header) && offset < used_ && offset % kAlignment == 0 &&
         state_at(offset) == State::live && !is_freed(offset) &&
         state_at(offset - 1) == State::header && header_of(block).seal == Header::kSeal;
}

Region Heap::block_around(std::uintptr_t address) const {
  const std::uintptr_t offset = address - kHeapBase;
  if (offset >= used_ || state_at(offset) == State::header) return {};
  const auto* before = static_cast<const State*>(
      ::memrchr(&state_at(0), static_cast<int>(State::header), offset / kAlignment));
  const std::uintptr_t begin =
      kHeapBase + static_cast<std::uintptr_t>(before + 1 - &state_at(0)) * kAlignment;
  const Header& header = header_of(reinterpret_cast<const void*>(begin));
  if (header.seal != Header::kSeal) return {};
  return {.kind = Region::Kind::heap,
          .address = begin,
          .size = header.size,
          .thread = header.allocated.thread,
          .call_stack = header.allocated.call_stack};
}

Failure Heap::describe_bad_access(const void* address, std::size_t size) const {
  std::uintptr_t offset = offset_of(address);
  if (state_at(offset) == State::live && !is_freed(offset)) offset = last_of(offset, size);
  const bool freed = is_freed(offset);
  // Back to the start of the block that the access is in, or has run out of.
  offset -= offset % kAlignment;
  while (offset > 0 && state_at(offset) == State::header) offset -= kAlignment;
  while (offset > 0 && state_at(offset - 1) != State::header) offset -= kAlignment;
  offset = std::max(offset, sizeof(Header));
  return describe(freed ? Fault::use_after_free : Fault::heap_overflow, offset);
}

Failure Heap::describe_bad_free(const void* block) const {
  const std::uintptr_t offset = offset_of(block);
  if (offset >= sizeof(Header) && offset < used_ && state_at(offset - 1) == State::header) {
    if (is_freed(offset)) return describe(Fault::double_free, offset);
    if (state_at(offset) == State::live) {
      return {.kind = FailureKind::memory, .diagnosis = {Fault::heap_corruption}};
    }
  }
  return {.kind = FailureKind::memory, .diagnosis = {Fault::invalid_free}};
}

Failure Heap::describe(Fault fault, std::uintptr_t block_offset) {
  const Header& header = header_of(reinterpret_cast<void*>(kHeapBase + block_offset));
  Failure failure{.kind = FailureKind::memory, .diagnosis = {fault}};
  if (header.seal != Header::kSeal) return failure;
  failure.diagnosis.bytes = header.size;
  failure.mentions.push_back({"allocated", header.allocated.thread, header.allocated.call_stack});
  if (is_freed(block_offset)) {
    failure.mentions.push_back({"freed", header.freed.thread, header.freed.call_stack});
  }
  return failure;
}

void Heap::mark(const void* address, std::size_t size, State state) {
  std::fill_n(&state_at(offset_of(address)), size / kAlignment, state);
}

void Heap::mark_block(const void* block, std::size_t capacity, State state) {
  const std::uintptr_t begin = offset_of(block);
  const std::uintptr_t first_chunk = round_up(begin, kChunk);
  const std::uintptr_t end_of_chunks = (begin + capacity) / kChunk * kChunk;
  if (first_chunk >= end_of_chunks) return mark(block, capacity, state);
  mark(block, first_chunk - begin, state);
  std::fill(&chunk_state_at(first_chunk), &chunk_state_at(end_of_chunks), state);
  mark(reinterpret_cast<void*>(kHeapBase + end_of_chunks), begin + capacity - end_of_chunks, state);
}

void* Heap::take_free_block(std::size_t size_class, std::size_t alignment) {
  FreeList& list = free_lists_[size_class];
  has_had_a_choice_ |= list.taken < list.blocks.size();
  if (list.taken == list.blocks.size() || (!reuses_at_once_ && free_bytes_ < kQuarantine)) {
    return nullptr;
  }
  void* block = reuses_at_once_ ? list.blocks.back() : list.blocks[list.taken];
  if (offset_of(block) % alignment != 0) return nullptr;
  if (reuses_at_once_) {
    list.blocks.pop_back();
  } else if (++list.taken * 2 > list.blocks.size()) {
    list.blocks.erase(list.blocks.begin(),
                      list.blocks.begin() + static_cast<std::ptrdiff_t>(list.taken));
    list.taken = 0;
  }
  return block;
}

void* Heap::take_new_block(std::size_t capacity, std::size_t alignment) {
  const std::size_t start = round_up(std::max(used_, sizeof(Header)), alignment);
  const std::size_t end = start + capacity;
  // The next block's header is marked now, so that the newest block has a gap after it too.
  const std::size_t used = end + sizeof(Header);
  if (used > kCapacity || !memory_.reach(used) || !shadow_.reach(used / kAlignment) ||
      !chunks_.reach(used / kChunk + 1))
    return nullptr;
  mark(reinterpret_cast<void*>(kHeapBase + used_), start - used_, State::header);
  mark(reinterpret_cast<void*>(kHeapBase + end), sizeof(Header), State::header);
  used_ = used;
  return reinterpret_cast<void*>(kHeapBase + start);
}

}  // namespace stressmin
