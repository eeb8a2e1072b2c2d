#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "schedule/feedback.hpp"
#include "schedule/hints.hpp"
#include "trace/pacing.hpp"

namespace stressmin {

/// What a run showed that no earlier run of the search had.
struct Novelty {
  bool pair = false;       // of spots: a conflict, or a read that saw another write
  bool behaviour = false;  // a combination of such reads
};

/// What a search has learned of its test. Everything here is in the order of the runs.
class Knowledge {
 public:
  Novelty learn(std::span<const Sighting> of_one_run);

  /// Brings `lore` up to date.
  void teach(Lore& lore) const;
  void teach_conflicts(Lore& lore) const;

  [[nodiscard]] const std::vector<Lead>& leads() const { return leads_; }
  [[nodiscard]] const std::vector<Ordering>& suspicions() const { return suspicions_; }

  /// Whether the lead would make some read see what it has never seen.
  [[nodiscard]] bool promises_new_pair(const Lead& lead) const;

  /// The waiting loops that the runs of an exhaustive search have met.
  [[nodiscard]] const std::vector<Poll>& waits() const { return waits_; }

  /// Of the class under test, if the test is a `linearizable`.
  [[nodiscard]] const std::vector<feedback::Method>& methods() const { return methods_; }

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

  /// Takes in one fact of a run, and adds to what was new in that run.
  void learn_fact(const Sighting& sighting, Novelty& novelty);

  Sifter fine_;
  Sifter coarse_;
  std::vector<Tally> profile_;
  std::uint32_t threads_ = 1;
  std::vector<feedback::Method> methods_;
  std::vector<Poll> waits_;
  std::vector<Lead> leads_;
  std::vector<Ordering> suspicions_;
  std::unordered_set<std::uint64_t> known_leads_;
  std::unordered_set<std::uint64_t> known_suspicions_;
  std::unordered_set<std::uint64_t> pairs_;
  std::unordered_set<Spot> readers_;
  std::unordered_set<std::uint64_t> behaviours_;
};

}  // namespace stressmin
