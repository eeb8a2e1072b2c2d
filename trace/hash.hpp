#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

// Thread keys, stack hashes, fingerprints and seeded inputs all come from these functions, and
// stored traces depend on them. Changing one is a change of the trace format.

namespace stressmin {

inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

/// This is the output function of SplitMix64.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  return scramble(hash + kGoldenRatio * (value + 1));
}

constexpr std::uint64_t hash_text(std::string_view text) {
  std::uint64_t hash = text.size();
  for (const char c : text) hash = mix(hash, static_cast<unsigned char>(c));
  return hash;
}

/// Maps random bits evenly onto [0, bound).
constexpr std::uint32_t scale(std::uint64_t bits, std::uint32_t bound) {
  return static_cast<std::uint32_t>(((bits >> 32) * bound) >> 32);
}

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(scramble(seed)) {}

  constexpr std::uint64_t bits() { return scramble(state_ += kGoldenRatio); }
  constexpr std::uint32_t below(std::uint32_t bound) { return scale(bits(), bound); }
  constexpr bool one_in(std::uint32_t n) { return below(n) == 0; }

  /// Returns a number up to `most`, with each order of magnitude as likely as any other.
  constexpr std::uint32_t of_any_size(std::uint32_t most) {
    const std::uint64_t bound = std::uint64_t{1} << below(std::bit_width(most) + 1);
    const auto least = static_cast<std::uint32_t>(bound / 2);
    return least +
           below(bound - 1 < most ? static_cast<std::uint32_t>(bound) - least : most - least + 1);
  }

  constexpr auto& any_of(auto&& choices) {
    return choices[below(static_cast<std::uint32_t>(choices.size()))];
  }

 private:
  std::uint64_t state_;
};

}  // namespace stressmin
