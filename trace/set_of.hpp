#pragma once

#include <cstdint>

namespace stressmin {

/// A set of the members of a small enum.
template <class Member>
struct SetOf {
  static constexpr SetOf only(Member member) { return {1U << static_cast<unsigned>(member)}; }
  static constexpr SetOf of(auto... members) { return {(0U | ... | only(members).bits)}; }

  [[nodiscard]] constexpr bool empty() const { return bits == 0; }
  [[nodiscard]] constexpr bool has(Member member) const { return (bits & only(member).bits) != 0; }
  constexpr void add(Member member) { bits |= only(member).bits; }
  constexpr void remove(Member member) { bits &= ~only(member).bits; }
  bool operator==(const SetOf&) const = default;

  std::uint32_t bits = 0;
};

}  // namespace stressmin
