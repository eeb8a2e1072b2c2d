#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace stressmin {

/// cmake/assembler/as puts these two no-operations around inline assembly and intrinsics.
inline constexpr std::array<std::uint8_t, 7> kOpeningMark = {0x0f, 0x1f, 0x80, 0x53,
                                                             0x4d, 0x53, 0x42};
inline constexpr std::array<std::uint8_t, 7> kClosingMark = {0x0f, 0x1f, 0x80, 0x53,
                                                             0x4d, 0x53, 0x45};

/// cmake/assembler/hooks.awk puts this one at the entry of a function, where it has to stay.
inline constexpr std::array<std::uint8_t, 7> kEntryMark = {0x0f, 0x1f, 0x80, 0x53,
                                                           0x4d, 0x53, 0x48};

/// Returns whether the code may have a mark, or a locked exchange. In a library
/// without hooks, a `pause` or any locked arithmetic counts too. It only looks at bytes, so that a
/// program with none of those does not pay for decoding.
bool may_synchronize_unseen(std::span<const std::uint8_t> code, bool lacks_hooks);

}  // namespace stressmin
