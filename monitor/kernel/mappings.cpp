// Mappings of memory, which the race detector and the proof of a livelock have to know of, and
// which have to be undone after the run.

#include "monitor/kernel/mappings.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <utility>

#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/undo_log.hpp"

namespace stressmin::kernel {
namespace {

/// The pages that the run has mapped.
class OwnMappings {
 public:
  OwnMappings() = default;
  OwnMappings(const OwnMappings&) = default;
  OwnMappings& operator=(const OwnMappings&) = delete;
  ~OwnMappings() {
    for (const auto& [low, high] : ranges_) native(SYS_munmap, low, high - low);
  }

  [[nodiscard]] bool can_be_copied() const { return ranges_.empty(); }

  void add(AddressRange range) {
    remove(range);
    ranges_[range.low] = range.high;
  }

  void remove(AddressRange range) {
    for (auto each = first_after(range.low); each != ranges_.end() && each->first < range.high;) {
      const auto [low, high] = *each;
      each = ranges_.erase(each);
      if (low < range.low) ranges_[low] = range.low;
      if (high > range.high) ranges_[range.high] = high;
    }
  }

  bool covers(AddressRange range) {
    for (auto each = first_after(range.low); each != ranges_.end() && each->first <= range.low;
         ++each)
      range.low = each->second;
    return range.low >= range.high;
  }

 private:
  using Ranges = std::map<std::uintptr_t, std::uintptr_t>;

  /// Returns the first range that ends after the address.
  Ranges::iterator first_after(std::uintptr_t address) {
    const auto next = ranges_.upper_bound(address);
    return next != ranges_.begin() && std::prev(next)->second > address ? std::prev(next) : next;
  }

  Ranges ranges_;
};

constinit RunLocal<OwnMappings, AtCheckpoint::is_copied> own_mappings;
constinit std::vector<AddressRange>* remapped = nullptr;

AddressRange pages_of(std::uintptr_t address, std::size_t size) {
  return {address, address + round_up(size, kPageSize)};
}

AddressRange pages_of(const SystemCall& call) {
  return pages_of(call.get<std::uintptr_t>(0), call.get<std::size_t>(1));
}

/// The call has replaced or removed these pages.
void note_replaced(AddressRange pages) {
  if (!own_mappings->covers(pages)) engine->status().note(LastingChange::mapping);
  own_mappings->remove(pages);
}

/// The kernel hands the addresses out again, to a thread that need not have met this one.
void note_unmapped(std::uintptr_t address, std::size_t size) {
  engine->analysis().note_fresh_memory(reinterpret_cast<const void*>(address), size);
  engine->state().memory_hasher.note_unmapping(address, size);
  std::erase_if(engine->state().shared_mappings, [&](AddressRange mapping) {
    return mapping.low >= address && mapping.high <= address + size;
  });
}

}  // namespace

void note_remapped(std::vector<AddressRange> memory) {
  delete std::exchange(remapped, new std::vector(std::move(memory)));
}

long sys_mmap(SystemCall& call) {
  const long result = pass_on(call);
  if (result < 0) return result;
  const auto address = static_cast<std::uintptr_t>(result);
  const auto size = call.get<std::size_t>(1);
  const auto flags = call.get<int>(3);
  engine->state().has_loaded_code |= (call.get<int>(2) & PROT_EXEC) != 0;
  if (is_of_the_loader(call)) engine->status().note(LastingChange::library);
  if ((flags & MAP_FIXED) != 0) {
    engine->analysis().note_fresh_memory(reinterpret_cast<const void*>(address), size);
    note_replaced(pages_of(address, size));
  }
  own_mappings->add(pages_of(address, size));
  if ((flags & MAP_ANONYMOUS) != 0 && !call.is_internal())
    engine->state().memory_hasher.note_mapping(address, size);
  if ((flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED && (call.get<int>(2) & PROT_WRITE) != 0)
    note_possible_change();
  if ((flags & MAP_SHARED) != 0)
    engine->state().shared_mappings.push_back({address, address + size});
  return result;
}

long sys_munmap(SystemCall& call) {
  const long result = pass_on(call);
  if (result != 0) return result;
  note_unmapped(call.get<std::uintptr_t>(0), call.get<std::size_t>(1));
  note_replaced(pages_of(call));
  return result;
}

long sys_mremap(SystemCall& call) {
  const long result = pass_on(call);
  if (result < 0) return result;
  const auto old_address = call.get<std::uintptr_t>(0);
  const auto address = static_cast<std::uintptr_t>(result);
  const auto old_size = call.get<std::size_t>(1);
  const auto size = call.get<std::size_t>(2);
  const bool is_shared = engine->state().is_shared_memory(call.get<void*>(0));
  const std::size_t kept = address == old_address ? std::min(old_size, size) : 0;
  note_unmapped(old_address + kept, old_size - kept);
  engine->state().memory_hasher.note_unmapping(old_address, old_size);
  engine->state().memory_hasher.note_mapping(address, size);
  if (is_shared) engine->state().shared_mappings.push_back({address, address + size});
  const auto flags = call.get<int>(3);
  if ((flags & MREMAP_DONTUNMAP) == 0) note_replaced(pages_of(call));
  if ((flags & MREMAP_FIXED) != 0) note_replaced(pages_of(address, size));
  own_mappings->add(pages_of(address, size));
  return result;
}

long sys_membarrier(SystemCall& call) {
  engine->state().memory_model.let_everyone_learn_all();
  return pass_on(call);
}

long sys_mprotect(SystemCall& call) {
  // Libraries use this as a barrier where there is no membarrier, since it interrupts all cores.
  engine->state().memory_model.let_everyone_learn_all();
  const long result = pass_on(call);
  const AddressRange pages = pages_of(call);
  if (own_mappings->covers(pages)) return result;
  // Libraries of fibers put guard pages into the heap and into stacks.
  if (pages.low >= kZoneBegin && pages.high <= kHeapShadowBase) {
    undo_after_run([=] { native(SYS_mprotect, pages.low, pages.size(), PROT_READ | PROT_WRITE); });
  } else {
    engine->status().note(LastingChange::mapping);
  }
  return result;
}

long sys_madvise(SystemCall& call) {
  const auto advice = call.get<int>(2);
  if (remapped == nullptr || (advice != MADV_DONTNEED && advice != MADV_FREE)) return pass_on(call);
  call.arguments[2] = MADV_DONTNEED;
  const long result = pass_on(call);
  if (result != 0) return result;
  // The pages would otherwise come back with what the file holds.
  const AddressRange pages = pages_of(call);
  for (const AddressRange range : *remapped) {
    const std::uintptr_t low = std::max(range.low, pages.low);
    const std::uintptr_t high = std::min(range.high, pages.high);
    if (low < high) std::memset(reinterpret_cast<void*>(low), 0, high - low);
  }
  return 0;
}

long sys_brk(SystemCall& call) {
  if (call.arguments[0] != 0) undo_after_run([end = native(SYS_brk, 0)] { native(SYS_brk, end); });
  return pass_on(call);
}

}  // namespace stressmin::kernel
