#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "trace/identity.hpp"

namespace stressmin {

/// The locations that are not worth a choice, because they have only ever touched memory that no
/// other thread had a conflicting use for. Locations that share a bit count as one.
class LocalAccessFilter {
 public:
  [[nodiscard, gnu::always_inline]] bool is_local(LocationId location_id) const {
    return !words.empty() && is_local(words.data(), location_id);
  }

  [[gnu::always_inline]] static bool is_local(const std::uint64_t* words, LocationId location_id) {
    const std::uint32_t bit = bit_of(location_id);
    return (words[bit / 64] >> bit % 64 & 1) != 0;
  }

  void set(LocationId location_id, bool is_local) {
    const std::uint32_t bit = bit_of(location_id);
    words.resize(kBits / 64);
    const std::uint64_t mask = std::uint64_t{1} << bit % 64;
    words[bit / 64] = is_local ? words[bit / 64] | mask : words[bit / 64] & ~mask;
  }

  /// Returns whether `other` lets through all that this one does.
  [[nodiscard]] bool is_part_of(const LocalAccessFilter& other) const {
    return words.empty() ||
           std::ranges::equal(words, other.words, [](std::uint64_t mine, std::uint64_t theirs) {
             return (mine & ~theirs) == 0;
           });
  }

  /// A call instruction takes five bytes, so the two lowest bits tell no locations apart.
  static std::uint32_t bit_of(LocationId location_id) {
    return static_cast<std::uint32_t>(location_id) / 4 % kBits;
  }

  std::vector<std::uint64_t> words;

 private:
  static constexpr std::uint32_t kBits = 1 << 18;
};

/// What a step has done: it has come to a place, just after a step of another thread that it
/// conflicts with. The number of distinct behaviours is the one measure of how far a search has
/// got.
struct Behaviour {
  [[nodiscard]] std::uint64_t hash() const {
    return mix(static_cast<std::uint64_t>(place) << 32 | static_cast<std::uint32_t>(rival),
               context);
  }

  LocationId place = LocationId::none;
  LocationId rival = LocationId::none;  // the place of that other step, if there is one
  /// In a short run, this is a hash of that step's own rival, and of where its thread is now.
  std::uint32_t context = 0;
};

/// Behaviours that share a bit count as one.
struct BehaviourSet {
  static constexpr std::uint32_t kBits = 1 << 19;

  [[nodiscard]] bool has(std::uint64_t hash) const {
    const std::uint64_t bit = hash % kBits;
    return !words.empty() && (words[bit / 64] >> bit % 64 & 1) != 0;
  }

  /// Returns whether it is new.
  bool add(std::uint64_t hash) {
    if (has(hash)) return false;
    words.resize(kBits / 64);
    words[hash % kBits / 64] |= std::uint64_t{1} << hash % 64;
    return true;
  }

  std::vector<std::uint64_t> words;
};

/// How often one thread passed one location.
struct LocationCount {
  ThreadKey thread = ThreadKey::main;
  LocationId location_id = LocationId::none;
  std::uint32_t steps = 0;
};

/// How much weak memory matters to a test, as far as is known. Each level includes those before it.
enum class Weakness : std::uint8_t {
  none,
  has_orders,   // Its threads use other memory orders than seq_cst.
  has_choices,  // A run could have made a weak choice.
};

/// What schedulers are told of a test's earlier runs.
struct SchedulerHints {
  /// Returns whether a run has so many choices that an even sample seldom hits a short atomic
  /// region.
  [[nodiscard]] bool has_many_choices() const {
    constexpr std::uint32_t kManyChoices = 400;
    return choices > kManyChoices;
  }

  LocalAccessFilter filter;
  LocalAccessFilter
      coarse_filter;  // which also lets through what has only ever conflicted under a common lock
  std::vector<LocationCount>
      profile;                // of one run, without what the filter calls local; sorted by thread
  std::uint32_t choices = 0;  // the sum of the profile, without what the coarse filter calls local
  /// Noise uses these two sorted lists: the steps that have conflicted, and where to wait so as to
  /// put one off.
  std::vector<LocationId> contended;
  std::vector<LocationId> approaches;
  BehaviourSet behaviours;  // that earlier runs have shown
  /// This sorted list has the places at which `dpor` has to look closer: the polls of waiting
  /// loops, and the stores that another thread may miss.
  std::vector<LocationId> special_places;
  bool keeps_picks = false;  // `dpor` leaves each pick as the scenario has it.
  Weakness weakness = Weakness::none;
  std::vector<StackHash> weak_places;   // of the weak choices of a run that has failed
  std::uint32_t most_weak_choices = 0;  // that a run is to make, unless this is 0
};

/// An order of two steps that a scheduler can bring about: a thread that comes to `at` waits there
/// until another has passed `until`.
struct Ordering {
  LocationId at = LocationId::none;
  LocationId until = LocationId::none;
};

/// Two steps that have conflicted, as the ordering that would swap them.
struct ConflictPair {
  Ordering ordering;
  /// The step that the ordering puts off. It may lie behind the lock at which its thread waits.
  LocationId delayed = LocationId::none;
};

}  // namespace stressmin
