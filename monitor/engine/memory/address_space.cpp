#include "monitor/engine/memory/address_space.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstring>

#include "monitor/engine/context/cpu.hpp"

namespace stressmin {

bool map_fixed(std::uintptr_t address, std::size_t size) {
  const auto wanted = static_cast<long>(address);
  return cpu::system_call(
             SYS_mmap,
             {wanted, static_cast<long>(size), PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0}) == wanted;
}

void GrowingMapping::clear(std::size_t begin, std::size_t end) const {
  // Beyond this, a test has usually reserved far more than it touched.
  constexpr std::size_t kLargestOverwrite = 4 * kMebibyte;
  if (end <= begin) return;
  if (end - begin > kLargestOverwrite) {
    const std::size_t first_page = round_up(begin, kPageSize);
    ::madvise(reinterpret_cast<void*>(base_ + first_page), round_up(end, kPageSize) - first_page,
              MADV_DONTNEED);
    end = first_page;
  }
  std::memset(reinterpret_cast<void*>(base_ + begin), 0, end - begin);
}

bool GrowingMapping::grow(std::size_t size) {
  const std::size_t wanted = round_up(size, 2 * kMebibyte);
  if (!map_fixed(base_ + mapped_, wanted - mapped_)) return false;
  if (is_dense_ && mapped_ != 0)
    ::madvise(reinterpret_cast<void*>(base_ + mapped_), wanted - mapped_, MADV_HUGEPAGE);
  mapped_ = wanted;
  return true;
}

}  // namespace stressmin
