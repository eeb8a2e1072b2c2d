#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/outcome/outcome.hpp"

namespace stressmin {

/// Runs plans.
class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Records one run of each plan. Failures come with their locations.
  virtual std::vector<Outcome> run_all(std::span<const Plan> plans) = 0;

  /// Runs a batch without recording.
  virtual BatchResult run_batch(const Batch& batch) = 0;

  /// Runs the first of these batches, and perhaps some of the next beside it. The results end with
  /// the first batch that reaches its goal.
  virtual std::vector<BatchResult> run_batches(std::span<const Batch> batches) {
    return {run_batch(batches.front())};
  }

  /// Returns how many plans or batches are run at once.
  [[nodiscard]] virtual std::uint32_t width() const = 0;

  Outcome run(const Plan& plan) { return std::move(run_all({&plan, 1}).front()); }

  /// Makes a run of which only the outcome matters. It keeps no events, and so is fast.
  Outcome run_for_outcome(Plan plan) {
    plan.kept = {.spans = {}};
    plan.analysis_level = AnalysisLevel::none;
    return run(plan);
  }
};

}  // namespace stressmin
