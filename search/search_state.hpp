#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "replay/outcome/feedback.hpp"
#include "replay/plan/hints.hpp"
#include "search/reach.hpp"
#include "trace/pacing.hpp"

// Workers send back feedback, such as "these two locations conflicted". A *location* is how
// strategies know a place: by the instruction of a plain access, and else by the call stack.
//
// A LocalAccessFilter lists the locations that have never met a conflict, and the engine passes
// those without asking the scheduler. The strategies that sample use a coarser filter, which also
// lists those that have conflicted only under a common lock, because there the order is settled at
// the lock.

namespace stressmin {

/// What a run has shown that no earlier run of the search had.
struct Novelty {
  enum class Kind : std::uint8_t { none, context, pair, place };

  bool has_conflict = false;  // The analyses have found a new one.
  Kind kind = Kind::none;     // of the part that is new, in the behaviour that says most
  feedback::Reached reached{};
};

/// What a search has learned of its test. Everything here is in the order of the runs.
class SearchState {
 public:
  Novelty learn(std::span<const Feedback> of_one_run);

  /// Brings `hints` up to date.
  void fill(SchedulerHints& hints) const;
  void fill_conflicts(SchedulerHints& hints) const;

  [[nodiscard]] const std::vector<ConflictPair>& conflict_pairs() const { return conflict_pairs_; }
  [[nodiscard]] const std::vector<Ordering>& suspicions() const { return suspicions_; }

  /// Returns how often a run passes the place, as far as that has been counted.
  [[nodiscard]] double passes_of(LocationId place) const;

  /// Returns whether it is new, and what is.
  Novelty::Kind add(Behaviour behaviour);
  [[nodiscard]] const std::vector<Behaviour>& behaviours() const { return behaviours_; }
  [[nodiscard]] Reach reach() const;

  /// Returns the waiting loops that the runs of an exhaustive search have met.
  [[nodiscard]] const std::vector<Poll>& waits() const { return waits_; }

  /// Returns the methods of the class under test, if the test is a `linearizable`.
  [[nodiscard]] const std::vector<feedback::Method>& methods() const { return methods_; }

  [[nodiscard]] Weakness weakness() const { return weakness_; }

  /// Returns how often the weak choices that runs have open have changed.
  [[nodiscard]] std::uint32_t model_changes() const { return model_changes_; }
  void note_model_change() { ++model_changes_; }

  /// Returns what any run has shown that stands in the way of a proof.
  [[nodiscard]] GapSet gaps() const { return gaps_; }
  void note_gap(Uncovered gap) { gaps_ |= gap; }

  /// Returns whether the steps of some run have been counted.
  [[nodiscard]] bool has_profile() const { return profiles_ > 0; }
  [[nodiscard]] std::uint32_t threads() const { return threads_; }

 private:
  /// A filter, and the bits that it may never let through again.
  struct LearnedFilter {
    void open(LocationId location_id);
    void close(LocationId location_id);

    LocalAccessFilter filter;
    std::unordered_set<std::uint32_t> closed;
  };

  /// Takes in one fact of a run, and adds to what was new in that run.
  void learn_fact(const Feedback& item, Novelty& novelty);

  LearnedFilter fine_;
  LearnedFilter coarse_;
  std::vector<LocationCount> profile_;
  std::unordered_map<LocationId, std::uint64_t> passes_;  // in all profiles together
  std::uint64_t profiles_ = 0;
  std::uint32_t threads_ = 1;
  Weakness weakness_ = Weakness::none;
  std::uint32_t model_changes_ = 0;
  GapSet gaps_ = 0;
  std::vector<feedback::Method> methods_;
  std::vector<Poll> waits_;
  std::vector<ConflictPair> conflict_pairs_;
  std::vector<Ordering> suspicions_;
  std::unordered_set<std::uint64_t> known_pairs_;
  std::unordered_set<std::uint64_t> known_suspicions_;
  BehaviourSet known_behaviours_;
  std::vector<Behaviour> behaviours_;
  std::unordered_set<LocationId> places_;    // of those
  std::unordered_set<std::uint64_t> pairs_;  // likewise, each with its rival
  std::uint64_t unordered_pairs_ = 0;
  std::uint64_t pairs_in_both_orders_ = 0;
};

}  // namespace stressmin
