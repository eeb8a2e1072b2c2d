#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trace/identity.hpp"

namespace stressmin {

/// The spots that are not worth a choice, because they have only ever touched memory that no other
/// thread had a conflicting use for. Spots that share a bit share a verdict.
class Sieve {
 public:
  [[nodiscard, gnu::always_inline]] bool lets_through(Spot spot) const {
    const std::uint32_t bit = bit_of(spot);
    return !words.empty() && (words[bit / 64] >> bit % 64 & 1) != 0;
  }

  void set(Spot spot, bool lets_through) {
    const std::uint32_t bit = bit_of(spot);
    words.resize(kBits / 64);
    const std::uint64_t mask = std::uint64_t{1} << bit % 64;
    words[bit / 64] = lets_through ? words[bit / 64] | mask : words[bit / 64] & ~mask;
  }

  /// Whether `other` lets through all that this one does.
  [[nodiscard]] bool is_part_of(const Sieve& other) const {
    return words.empty() ||
           std::ranges::equal(words, other.words, [](std::uint64_t mine, std::uint64_t theirs) {
             return (mine & ~theirs) == 0;
           });
  }

  /// A call instruction takes five bytes, so the two lowest bits tell no spots apart.
  static std::uint32_t bit_of(Spot spot) { return static_cast<std::uint32_t>(spot) / 4 % kBits; }

  std::vector<std::uint64_t> words;

 private:
  static constexpr std::uint32_t kBits = 1 << 18;
};

/// How often one thread passed one spot.
struct Tally {
  ThreadKey thread = ThreadKey::main;
  Spot spot = Spot::none;
  std::uint32_t steps = 0;
};

/// What schedulers are told of a test's earlier runs.
struct Lore {
  [[nodiscard]] std::uint32_t steps_at(Spot spot) const {
    std::uint32_t steps = 0;
    for (const Tally& tally : profile) steps += tally.spot == spot ? tally.steps : 0;
    return steps;
  }

  Sieve sieve;
  Sieve coarse_sieve;  // which also lets through what has only ever conflicted under a common lock
  std::vector<Tally> profile;  // of one run, without what the sieve lets through; sorted by thread
  std::uint32_t choices = 0;   // the sum of the profile, without what the coarse sieve lets through
  /// For noise, both sorted: the steps that have conflicted, and where to wait so as to put one
  /// off.
  std::vector<Spot> contended;
  std::vector<Spot> approaches;
};

/// An order of two steps that a scheduler can bring about: a thread that comes to `at` waits there
/// until another has passed `until`.
struct Ordering {
  Spot at = Spot::none;
  Spot until = Spot::none;
};

/// Two steps that have conflicted, as the ordering that would swap them.
struct Lead {
  Ordering ordering;
  /// The step that the ordering puts off. It may lie behind the lock at which its thread waits.
  Spot delayed = Spot::none;
};

}  // namespace stressmin
