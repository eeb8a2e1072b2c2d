#pragma once

#include <span>
#include <vector>

#include "replay/plan/batch.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Draws the runs of an experiment on a cause.
///
/// They have to fail often while nothing is mended, and to find another way to the failure if the
/// wrong thing is. Runs that differ a little from the failing one do the first, and expose a region
/// that is too narrow. Holds at its places, and samplers that know nothing of it, reach further.
class Trials {
 public:
  /// The plan makes the failing run, which has the steps. All three must outlive this.
  Trials(const Plan& plan, const Run& failing, std::span<const CriticalStep> steps);

  /// Returns the batches of a round. Later rounds have more runs.
  [[nodiscard]] std::vector<Batch> round(std::uint64_t number) const;

 private:
  [[nodiscard]] Schedule neighbour(Random& random) const;

  const Plan& plan_;
  const Run& failing_;
  std::uint64_t first_step_;  // of the cause
  std::vector<HoldPoint> points_;
  std::vector<StackHash> weak_places_;
};

}  // namespace stressmin
