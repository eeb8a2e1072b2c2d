#pragma once

#include <cstddef>
#include <cstdint>

#include "monitor/engine/memory/address_space.hpp"

namespace stressmin {

/// The pages of one large range that hooks have seen a run write. Code without hooks writes too, so
/// these are only hints. They spare a snapshot the search of the whole range.
struct WriteHints {
  [[gnu::always_inline]] void note(const void* address) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - low;
    if (offset < size) [[unlikely]] {
      pages[offset / kPageSize] = 1;
    }
  }

  std::uintptr_t low = 0;
  std::size_t size = 0;
  std::uint8_t* pages = nullptr;
};

inline constinit WriteHints write_hints;

}  // namespace stressmin
