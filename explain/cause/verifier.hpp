#pragma once

#include <deque>
#include <optional>
#include <set>

#include "ddmin/work_counter.hpp"
#include "explain/cause/hypothesis.hpp"

namespace stressmin {

/// Searches for the failure with some orderings forbidden.
///
/// It first follows each failing run that it knows, which disposes of an ordering that one of them
/// does without. The search that follows aims at the places around the forbidden steps, since an
/// atomic region that is too narrow leaves a way to the failure there.
class Verifier {
 public:
  /// An ordering, and the annotated run that it was found in.
  struct Forbidden {
    const Hypothesis* hypothesis;
    const Run* run;
  };

  struct Verdict {
    bool holds = false;
    std::uint64_t runs = 0;               // in which the failure did not come
    const Run* counterexample = nullptr;  // annotated, and good for as long as the verifier lives
  };

  /// One search may take about so much work.
  Verifier(const Investigation& investigation, std::uint64_t work)
      : investigation_(investigation), counter_(investigation.testbed), work_(work) {}

  Verdict verify(std::span<const Forbidden> forbidden);

  /// Returns whether the failing run still fails when it is followed with the ordering forbidden.
  bool fails_without(const Forbidden& forbidden);

 private:
  [[nodiscard]] Plan plan_without(std::span<const Forbidden> forbidden) const;
  Verdict verify_plan(Plan plan, std::span<const Forbidden> forbidden, bool in_lockstep);
  Verdict search(const Plan& plan, std::span<const Forbidden> forbidden);
  [[nodiscard]] std::vector<Batch> batches_for(const Plan& plan,
                                               std::span<const Forbidden> forbidden) const;
  bool run_batch(Batch& batch, Verdict& verdict);
  [[nodiscard]] bool is_same_failure(const Outcome& outcome) const;

  const Investigation& investigation_;
  WorkCounter counter_;
  std::uint64_t work_;
  std::deque<Run> counterexamples_;
  std::set<std::uint64_t> other_failures_;  // by their signatures
};

}  // namespace stressmin
