#include "monitor/unseen_memory.hpp"

#include <link.h>
#include <sys/syscall.h>

#include <algorithm>

#include "monitor/cpu.hpp"

namespace stressmin {
namespace {

/// Zeroes add nothing, so it does not matter whether an untouched page is read.
std::uint64_t hash_words(std::uintptr_t low, std::uintptr_t high) {
  std::uint64_t hash = 0;
  for (std::uintptr_t at = round_up(low, sizeof hash); at < high; at += sizeof hash) {
    const std::uint64_t word = cpu::peek(at, sizeof hash);
    if (word != 0) hash += mix(word, at);
  }
  return hash;
}

/// Leaves out the pages that have never been touched, which may not even be readable.
std::uint64_t hash_resident(AddressRange range) {
  std::array<unsigned char, 256> resident{};
  constexpr std::size_t kStride = resident.size() * kPageSize;
  std::uint64_t hash = 0;
  for (std::uintptr_t at = range.low - range.low % kPageSize; at < range.high; at += kStride) {
    const std::size_t size = std::min(kStride, range.high - at);
    if (cpu::system_call(SYS_mincore, {static_cast<long>(at), static_cast<long>(size),
                                       reinterpret_cast<long>(resident.data())}) != 0)
      continue;
    for (std::size_t page = 0; page * kPageSize < size; ++page) {
      const std::uintptr_t low = at + page * kPageSize;
      if ((resident[page] & 1) != 0)
        hash += hash_words(std::max(low, range.low), std::min(low + kPageSize, range.high));
    }
  }
  return hash;
}

std::uint64_t hash_range(AddressRange range) {
  return range.high - range.low < kMebibyte ? hash_words(range.low, range.high)
                                            : hash_resident(range);
}

}  // namespace

bool UnseenMemory::exists() const {
  return has_rewritten_code_ || !has_instrumented_code_ ||
         std::ranges::any_of(modules_.all(), &Module::foreign);
}

void UnseenMemory::note_unmapping(std::uintptr_t address, std::size_t size) {
  std::erase_if(mappings_, [&](AddressRange mapping) {
    return mapping.low >= address && mapping.high <= address + size;
  });
}

std::uint64_t UnseenMemory::hash_of_shared() const {
  struct Globals {
    const LoadedModules& modules;
    std::uint64_t hash = 0;
  } globals{modules_};
  const Unwatched unwatched;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
        auto& [modules, hash] = *static_cast<Globals*>(context);
        for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          const std::uintptr_t low = info->dlpi_addr + segment.p_vaddr;
          // The runtime itself changes the globals of system libraries.
          const auto is_system = [&](const Module& module) {
            return module.system && low >= module.begin && low < module.end;
          };
          if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
              std::ranges::none_of(modules.all(), is_system)) {
            hash += hash_range({low, low + segment.p_memsz});
          }
        }
        return 0;
      },
      &globals);
  std::uint64_t hash = globals.hash + hash_range({kHeapBase, kHeapBase + heap_.used()});
  for (const AddressRange mapping : mappings_) hash += hash_resident(mapping);
  return hash;
}

std::uint64_t UnseenMemory::hash_of_locals(const Thread& thread, bool with_stack) const {
  const bool has_frames = with_stack && thread.stack.contains(thread.caller.slot());
  return hash_range(slots_.storage_of(thread.slot)) +
         (has_frames ? hash_range({thread.caller.slot(), thread.stack.high}) : 0);
}

}  // namespace stressmin
