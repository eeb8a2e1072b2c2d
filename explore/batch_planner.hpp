#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "explore/lengths.hpp"
#include "explore/planners/planner.hpp"
#include "schedule/executor.hpp"

namespace stressmin {

/// Turns a planner's drafts into batches, and what came of them into lessons.
///
/// Learning wants small batches and closely watched runs, and speed wants the opposite. So batches
/// start small and grow, and fewer runs are watched while those that are show nothing new. Both go
/// by runs and steps, never by time or workers, so a seed always stands for the same search.
class Campaign {
 public:
  /// `plan` is what all runs have in common. `generator` takes over if the test has methods.
  Campaign(const PlannerSettings& settings, PlannerMaker* generator, Plan plan, Series::Goal goal);

  /// Plans up to `most` further runs, or none if there is nothing left to try.
  Series& next_batch(std::uint64_t most, bool reuses_processes);

  /// Takes in the result of the batch's runs from `first` on.
  void learn(std::uint64_t first, const SeriesResult& result);

  [[nodiscard]] std::string_view strategy_of(std::uint64_t run) const {
    return authors_[run - batch_.first];
  }

  /// Counts a run whose sightings never came back, since it ended its series.
  void count(std::uint64_t run);

  [[nodiscard]] Summary summary() const;

  /// Whether a run of the batch that was stopped after so many steps seems never to end.
  [[nodiscard]] bool seems_endless(std::uint64_t run, std::uint64_t steps) const {
    return lengths_.is_out_of_proportion(batch_.recipes[run - batch_.first], steps);
  }

 private:
  [[nodiscard]] std::uint64_t batch_size(bool reuses_processes) const;
  [[nodiscard]] std::uint64_t steps_per_run() const;
  void add(const Draft& draft, bool is_last);
  Scrutiny scrutiny_for(std::uint64_t position);

  PlannerSettings settings_;
  PlannerMaker* generator_;  // until it has taken over
  Knowledge knowledge_;
  RunLengths lengths_;
  std::unique_ptr<Planner> planner_;
  Series batch_;
  std::vector<std::string_view> authors_;
  std::unordered_map<std::shared_ptr<const Scenario>, std::uint32_t> scenarios_;  // of the batch
  std::shared_ptr<const Setting> last_setting_;
  Summary summary_;
  std::uint64_t watch_period_ = 1;
  std::uint64_t watched_ = 0;
  std::uint64_t last_profile_ = 0;  // the number of that run
  bool found_new_pair_ = true;
};

}  // namespace stressmin
