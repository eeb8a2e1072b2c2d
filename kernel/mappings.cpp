// Mappings of memory, which the race detector and the proof of a livelock have to know of.

#include <sys/mman.h>
#include <algorithm>
#include <cstdint>

#include "kernel/handlers.hpp"

namespace stressmin::kernel {
namespace {

/// The kernel hands the addresses out again, to a thread that need not have met this one.
void note_unmapped(std::uintptr_t address, std::size_t size) {
  engine->analysis().note_fresh_memory(reinterpret_cast<const void*>(address), size);
  engine->state().memory_hasher.note_unmapping(address, size);
  std::erase_if(engine->state().shared_mappings, [&](AddressRange mapping) {
    return mapping.low >= address && mapping.high <= address + size;
  });
}

}  // namespace

long sys_mmap(SystemCall& call) {
  const long result = pass_on(call);
  if (result < 0) return result;
  const auto address = static_cast<std::uintptr_t>(result);
  const auto size = call.get<std::size_t>(1);
  const auto flags = call.get<int>(3);
  engine->state().has_loaded_code |= (call.get<int>(2) & PROT_EXEC) != 0;
  if ((flags & MAP_FIXED) != 0)
    engine->analysis().note_fresh_memory(reinterpret_cast<const void*>(address), size);
  if ((flags & MAP_ANONYMOUS) != 0 && !call.is_internal())
    engine->state().memory_hasher.note_mapping(address, size);
  if ((flags & MAP_SHARED) != 0)
    engine->state().shared_mappings.push_back({address, address + size});
  return result;
}

long sys_munmap(SystemCall& call) {
  const long result = pass_on(call);
  if (result == 0) note_unmapped(call.get<std::uintptr_t>(0), call.get<std::size_t>(1));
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
  return result;
}

}  // namespace stressmin::kernel
