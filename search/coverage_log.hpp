#pragma once

#include <map>
#include <unordered_set>

#include "replay/testbed/testbed.hpp"
#include "search/coverage.hpp"

namespace stressmin {

/// Adds up the coverage of a search.
class CoverageLog {
 public:
  explicit CoverageLog(const CoverageOptions& coverage_options);

  void note(Batch& batch, std::span<const Feedback> feedback);

  /// Returns whether the last half of the runs, and at least the last thousand, have covered
  /// nothing new.
  [[nodiscard]] bool is_saturated(std::uint64_t runs) const;

  /// To find the source lines of places, it records the first runs that had them.
  Coverage describe(const Testbed& testbed, std::uint64_t runs) const;

 private:
  void add_task(const feedback::TaskCovered& task, std::uint64_t run);
  void describe_lines(const Testbed& testbed, Coverage& coverage) const;

  CoverageOptions coverage_options_;
  std::map<Metric, Coverage::Curve> curves_;
  std::unordered_set<std::uint64_t> known_;
  std::uint64_t last_growth_ = 0;  // in runs
  bool is_partial_ = false;
  std::unordered_set<std::uint64_t> warnings_;
  std::map<StackHash, bool> is_contended_;
  std::vector<Plan> first_runs_;
};

}  // namespace stressmin
