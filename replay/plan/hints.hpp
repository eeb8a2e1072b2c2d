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

/// How often a run passes each location, over all its threads. Locations that share a slot count as
/// one.
struct PlaceFrequencies {
  /// The table has sixteenths of a pass, so that it can tell of places that most runs never reach.
  static constexpr std::uint32_t kOnePass = 16;
  static constexpr std::uint32_t kSlots = 1 << 13;

  static std::uint32_t slot_of(LocationId location_id) {
    return scale(static_cast<std::uint64_t>(location_id) * kGoldenRatio, kSlots);
  }

  /// Returns 0 for a location that no counted run has passed.
  [[nodiscard]] std::uint32_t at(LocationId location_id) const {
    return table.empty() ? 0 : table[slot_of(location_id)];
  }

  [[nodiscard]] bool is_rare(LocationId location_id) const {
    constexpr std::uint32_t kPassesOfARarePlace = 4;
    return location_id != LocationId::none && at(location_id) <= kPassesOfARarePlace * kOnePass;
  }

  std::vector<std::uint32_t> table;
};

/// The hashes of what earlier runs have reached. Those that share a bit count as one.
struct FeatureSet {
  static constexpr std::uint32_t kBits = 1 << 19;

  [[nodiscard]] bool has(std::uint32_t feature) const {
    const std::uint32_t bit = feature % kBits;
    return !words.empty() && (words[bit / 64] >> bit % 64 & 1) != 0;
  }

  void add(std::uint32_t feature) {
    const std::uint32_t bit = feature % kBits;
    words.resize(kBits / 64);
    words[bit / 64] |= std::uint64_t{1} << bit % 64;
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
  [[nodiscard]] std::uint32_t steps_at(LocationId location_id) const {
    std::uint32_t steps = 0;
    for (const LocationCount& count : profile)
      steps += count.location_id == location_id ? count.steps : 0;
    return steps;
  }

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
  PlaceFrequencies frequencies;  // `aim` uses these two.
  FeatureSet features;
  /// This sorted list has the places at which `dpor` has to look closer: the polls of waiting
  /// loops, and the stores that another thread may miss.
  std::vector<LocationId> special_places;
  bool keeps_picks = false;  // `dpor` leaves each pick as the scenario has it.
  Weakness weakness = Weakness::none;
  std::vector<StackHash> weak_places;   // of the weak choices of a run that has failed
  std::uint32_t most_weak_choices = 0;  // that a run is to make, unless this is 0
};

/// A thread runs until it has begun so many steps in all.
struct Stretch {
  ThreadIndex thread = kMainThread;
  std::uint32_t until = 0;
  bool ends_in_hold = false;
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
