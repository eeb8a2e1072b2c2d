#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "replay/testbed/testbed.hpp"
#include "search/date_holder.hpp"
#include "search/lengths.hpp"
#include "search/planners/planner.hpp"
#include "search/tail_cutter.hpp"

namespace stressmin {

/// Turns a planner's requests into batches, and gives the feedback of their runs back to the
/// planner.
///
/// Learning wants small batches and closely analyzed runs, and speed wants the opposite. So batches
/// start small and grow, and fewer runs are analyzed while those that are show nothing new. Both go
/// by runs and steps, never by time or workers, so a seed always stands for the same search.
class BatchPlanner {
 public:
  /// `plan` is what all runs have in common. `generator` takes over if the test has methods.
  BatchPlanner(const PlannerSettings& settings, PlannerMaker* generator, Plan plan,
               Batch::Goal goal);

  /// Plans up to `most` further runs, or none if there is nothing left to try.
  Batch& next_batch(std::uint64_t most, bool reuses_processes);

  /// Takes in the result of the batch's runs from `first` on.
  void learn(std::uint64_t first, const BatchResult& result);

  [[nodiscard]] std::string_view strategy_of(std::uint64_t run) const {
    return authors_[run - batch_.first];
  }

  /// Counts a run whose feedback never came back, since it ended its batch.
  void count(std::uint64_t run);

  /// A failure has been put down to the limits `before`, and the batch now has more lenient ones.
  void note_refutation(const Limits& before, const Limits& after);

  /// What would have come after a failure that is suppressed has not been seen.
  void note_suppression() { state_.note_gap(kDiscardedFailure); }

  [[nodiscard]] Summary summary() const;
  void store(Corpus& corpus) const;
  [[nodiscard]] std::uint64_t runs() const { return summary_.runs; }
  [[nodiscard]] std::uint64_t steps() const { return summary_.steps; }

  /// Returns whether the runs so far have shown neither a second thread nor a `linearizable`.
  [[nodiscard]] bool is_sequential() const;

  /// Returns whether one run says nothing of the length of another.
  [[nodiscard]] bool has_varying_lengths() const {
    return settings_.tuning || !state_.methods().empty();
  }
  [[nodiscard]] const RunLengths& lengths() const { return lengths_; }

 private:
  [[nodiscard]] std::uint64_t batch_size(bool reuses_processes) const;
  [[nodiscard]] std::uint64_t steps_per_run() const;
  void add(const RunRequest& request, bool is_last);
  AnalysisLevel analysis_level_for(std::uint64_t position);
  [[nodiscard]] MemoryModel memory_for(const RunSpec& spec) const;

  PlannerSettings settings_;
  MemoryModel given_memory_;
  PlannerMaker* generator_;  // until it has taken over
  SearchState state_;
  RunLengths lengths_{settings_.known_length};
  DateHolder dates_;
  TailCutter tails_;
  std::unique_ptr<Planner> planner_;
  Batch batch_;
  std::vector<std::string_view> authors_;
  std::unordered_map<std::shared_ptr<const Scenario>, std::uint32_t> scenarios_;  // of the batch
  std::shared_ptr<const Setting> last_setting_;
  Summary summary_;
  std::uint64_t earlier_runs_ = 0;
  std::uint64_t runs_to_last_novelty_ = 0;
  std::uint64_t analysis_period_ = 1;
  std::uint64_t analyzed_ = 0;
  std::uint64_t last_profile_ = 0;  // the number of that run
  bool has_checked_weak_races_ = false;
  bool found_new_pair_ = true;
};

}  // namespace stressmin
