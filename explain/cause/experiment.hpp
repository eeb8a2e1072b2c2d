#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ddmin/reduce.hpp"
#include "ddmin/work_counter.hpp"

namespace stressmin {

/// What makes a test run as if a mistake were mended.
struct Repair {
  std::vector<Constraint> constraints;
  std::vector<Strengthening> strengthenings;
  bool NondeterminismOptions::*forbidden = nullptr;
};

/// Returns how likely it is that chance alone puts all failures of a comparison into its control.
/// This is Fisher's exact test.
double chance_of(const Comparison& comparison);

/// Makes runs of a reduced test, as it is and with a repair, and compares how often they fail.
class Experiment {
 public:
  struct Verdict {
    Cause::Check check = Cause::Check::none;
    Comparison comparison;
    std::optional<Run> counterexample;  // It has failed in spite of the repair, and is resolved.
  };

  /// The plan makes the failing run, which must be annotated.
  Experiment(const Testbed& testbed, Plan plan, const Run& failing,
             const Reduced::Context& context);

  [[nodiscard]] const Testbed& testbed() const { return testbed_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  /// Returns whether the time is up, or as much work is done as several comparisons take.
  [[nodiscard]] bool is_spent() const;

  /// Returns whether the test passes if it makes these choices.
  bool passes_with(std::vector<Choice> choices);

  /// Returns whether the failing run still fails alike with the repair.
  bool fails_despite(const Repair& repair);

  /// Records that run, and resolves its places. It has no events unless it passes or fails.
  Run run_with(const Repair& repair);

  /// Makes one search twice, with the repair and without. It has runs close to the failing one,
  /// runs that hold threads around the `steps` of the cause, and runs that know nothing of either.
  Verdict compare(const Repair& repair, std::span<const CriticalStep> steps);

 private:
  struct Tally {
    std::uint64_t passes = 0;
    std::uint64_t failures = 0;  // that are alike
  };

  [[nodiscard]] bool passes(const Outcome& outcome) const;
  [[nodiscard]] bool is_same_failure(const Outcome& outcome) const;
  /// Returns the first run that fails alike, if there is one, or else kUnlimited.
  std::uint64_t count(Batch batch, Tally& tally);

  WorkCounter counter_;
  Testbed testbed_;
  Plan plan_;
  const Run& failing_;
  bool cuts_pass_;
  std::uint64_t work_;                   // of one comparison
  std::map<std::uint64_t, bool> alike_;  // by the signature of a failure
};

}  // namespace stressmin
