#include "monitor/engine/memory/memory_hasher.hpp"

#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/context/trap.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Zeroes add nothing, so it does not matter whether an untouched page is read.
std::uint64_t hash_words(std::uintptr_t low, std::uintptr_t high) {
  std::uint64_t hash = 0;
  for (std::uintptr_t at = round_up(low, sizeof hash); at < high;) {
    const std::uintptr_t end = std::min(round_up(at + 1, kPageSize), high);
    if (!cpu::is_readable(at)) at = end;
    for (; at < end; at += sizeof hash) {
      if (const std::uint64_t word = *reinterpret_cast<const std::uint64_t*>(at); word != 0)
        hash += mix(word, at);
    }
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
  return range.size() < kMebibyte ? hash_words(range.low, range.high) : hash_resident(range);
}

/// A loop may read a file whose lines are all alike, and so move on only in the kernel. Where
/// system calls trap, the engine sees that for itself.
std::uint64_t hash_file_positions() {
  constexpr int kMostClosedInARow = 2;
  std::uint64_t hash = 0;
  for (int descriptor = STDERR_FILENO + 1, closed = 0; closed < kMostClosedInARow; ++descriptor) {
    const long position = cpu::system_call(SYS_lseek, {descriptor, 0, SEEK_CUR});
    closed = position == -EBADF ? closed + 1 : 0;
    hash = mix(hash, static_cast<std::uint64_t>(position));
  }
  return hash;
}

/// The runtime itself changes the globals of the other system libraries, such as the unwinder's.
bool holds_state_of_the_test(const Module& module) {
  const std::string_view name = file_name(module.path);
  return !module.system || name.starts_with("libc.so") || name.starts_with("libm.so") ||
         name.starts_with("libstdc++.so") || name.starts_with("libc++.so");
}

}  // namespace

void MemoryHasher::note_unmapping(std::uintptr_t address, std::size_t size) {
  std::erase_if(mappings_, [&](AddressRange mapping) {
    return mapping.low >= address && mapping.high <= address + size;
  });
}

std::uint64_t MemoryHasher::hash_of_shared() const {
  struct Globals {
    const LoadedModules& modules;
    std::uint64_t hash = 0;
  } globals{modules_};
  const InterpositionOff interposition_off;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
        auto& [modules, hash] = *static_cast<Globals*>(context);
        for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          const std::uintptr_t low = info->dlpi_addr + segment.p_vaddr;
          const auto is_left_out = [&](const Module& module) {
            return low >= module.begin && low < module.end && !holds_state_of_the_test(module);
          };
          if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
              std::ranges::none_of(modules.all(), is_left_out)) {
            hash += hash_range({low, low + segment.p_memsz});
          }
        }
        return 0;
      },
      &globals);
  std::uint64_t hash = globals.hash + hash_range({kHeapBase, kHeapBase + heap_.used()});
  for (const AddressRange mapping : mappings_) hash += hash_resident(mapping);
  return hash + (cpu::can_trap() ? 0 : hash_file_positions());
}

std::uint64_t MemoryHasher::hash_for(const Thread& running, std::span<Thread* const> live) const {
  std::uint64_t hash = hash_of_shared() + hash_range(contexts_.storage_of(running.context));
  for (const Thread* thread : live) {
    // The test may keep a shared object on any stack, but a spinner's also has its temporaries.
    if (thread != &running && !thread->loop.spins() &&
        thread->stack.contains(thread->caller.slot()))
      hash += hash_range({thread->caller.slot(), thread->stack.high});
  }
  return hash;
}

}  // namespace stressmin
