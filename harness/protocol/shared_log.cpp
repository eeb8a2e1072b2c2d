#include "harness/protocol/shared_log.hpp"

#include <sys/mman.h>

#include "monitor/engine/memory/address_space.hpp"

namespace stressmin {

void populate_pages(std::byte* begin, std::size_t size) {
  constexpr int kPopulateForWriting = 23;  // from Linux 5.14 on; an older one just refuses
  if (size >= 2 * kPageSize) ::madvise(begin, size - size % kPageSize, kPopulateForWriting);
}

void release_pages(std::byte* begin, std::size_t size) {
  ::madvise(begin, size - size % kPageSize, MADV_REMOVE);
}

}  // namespace stressmin
