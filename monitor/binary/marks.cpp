#include "monitor/binary/marks.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace stressmin {
namespace {

constexpr std::uint8_t kLockPrefix = 0xf0;
constexpr std::size_t kLongestPattern = 6;

/// The opcodes of cmpxchg, xadd and cmpxchg16b lie in this range, after their 0x0f.
int is_exchange(std::uint8_t opcode) {
  return static_cast<std::uint8_t>(opcode - 0xb0) <= 0xc7 - 0xb0;
}

/// This has no branch, so that the compiler can test many bytes at once.
int may_begin_pattern(const std::uint8_t* at, bool lacks_hooks) {
  const int is_locked = (at[0] == kLockPrefix) & (((at[1] == 0x0f) & is_exchange(at[2])) |
                                                  ((at[2] == 0x0f) & is_exchange(at[3])));
  const int is_of_a_library = (at[0] == kLockPrefix) | ((at[0] == 0xf3) & (at[1] == 0x90));
  return is_locked | ((at[3] == kOpeningMark[3]) & (at[4] == kOpeningMark[4])) |
         (static_cast<int>(lacks_hooks) & is_of_a_library);
}

bool begins_pattern(const std::uint8_t* at, bool lacks_hooks) {
  if (at[0] != kLockPrefix)
    return (lacks_hooks && at[0] == 0xf3 && at[1] == 0x90) ||
           std::equal(at, at + kLongestPattern, kOpeningMark.begin());
  const bool has_prefix = (at[1] & 0xf0) == 0x40 || at[1] == 0x66;
  at += has_prefix ? 2 : 1;
  // These are add, sub, inc and dec. A first operand in a register shows that this is no lock.
  constexpr std::array<std::uint8_t, 4> kArithmetic = {0x01, 0x29, 0x83, 0xff};
  if (lacks_hooks && std::ranges::count(kArithmetic, at[0]) > 0 && at[1] < 0xc0)
    return at[0] != 0xff || (at[1] & 0x30) == 0;
  constexpr std::array<std::uint8_t, 5> kOpcodes = {0xb0, 0xb1, 0xc0, 0xc1, 0xc7};
  return at[0] == 0x0f && std::ranges::count(kOpcodes, at[1]) > 0;
}

}  // namespace

bool may_synchronize_unseen(std::span<const std::uint8_t> code, bool lacks_hooks) {
  constexpr std::size_t kBlock = 256;
  for (; code.size() > kLongestPattern;
       code = code.subspan(std::min(kBlock, code.size() - kLongestPattern))) {
    const std::size_t count = std::min(kBlock, code.size() - kLongestPattern);
    std::uint8_t has_any = 0;
    for (std::size_t at = 0; at < count; ++at)
      has_any |= static_cast<std::uint8_t>(may_begin_pattern(&code[at], lacks_hooks));
    for (std::size_t at = 0; has_any != 0 && at < count; ++at) {
      if (begins_pattern(&code[at], lacks_hooks)) return true;
    }
  }
  return false;
}

}  // namespace stressmin
