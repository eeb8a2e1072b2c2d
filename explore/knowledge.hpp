#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "trace/lore.hpp"
#include "trace/pacing.hpp"
#include "trace/sighting.hpp"

namespace stressmin {

/// What a run showed that no earlier run of the search had.
struct Novelty {
  bool pair = false;       // of spots: a conflict, or a read that saw another write
  bool behaviour = false;  // a combination of such reads
};

/// An ordering that is worth a try.
struct Lead {
  Mark ordering;
  Spot delayed;  // the step that the ordering puts off, which may lie behind the lock that it waits
                 // at
};

/// What a search has learned of its test. Everything here is in the order of the runs.
class Knowledge {
 public:
  Novelty learn(std::span<const Sighting> of_one_run);

  /// Brings `lore` up to date.
  void teach(Lore& lore) const;
  void teach_conflicts(Lore& lore) const;

  [[nodiscard]] const std::vector<Lead>& leads() const { return leads_; }
  [[nodiscard]] const std::vector<Mark>& suspicions() const { return suspicions_; }

  /// Whether the lead would make some read see what it has never seen.
  [[nodiscard]] bool promises_new_pair(const Lead& lead) const;

  /// The waiting loops that the runs of an exhaustive search have met.
  [[nodiscard]] const std::vector<Poll>& waits() const { return waits_; }

  /// Of the class under test, if the test is a `linearizable`.
  [[nodiscard]] const std::vector<Sighting>& methods() const { return methods_; }

  [[nodiscard]] std::uint64_t behaviours() const { return behaviours_.size(); }
  [[nodiscard]] std::uint32_t threads() const { return threads_; }

 private:
  /// A sieve, and the bits that it may never let through again.
  struct Sifter {
    void open(Spot spot);
    void close(Spot spot);

    Sieve sieve;
    std::unordered_set<std::uint32_t> closed;
  };

  Sifter fine_;
  Sifter coarse_;
  std::vector<Tally> profile_;
  std::uint32_t threads_ = 1;
  std::vector<Sighting> methods_;
  std::vector<Poll> waits_;
  std::vector<Lead> leads_;
  std::vector<Mark> suspicions_;
  std::unordered_set<std::uint64_t> known_leads_;
  std::unordered_set<std::uint64_t> known_suspicions_;
  std::unordered_set<std::uint64_t> pairs_;
  std::unordered_set<Spot> readers_;
  std::unordered_set<std::uint64_t> behaviours_;
};

}  // namespace stressmin
