#pragma once

#include "search/planners/planner.hpp"

namespace stressmin {

/// The part of `auto` that tries to cover a small test with `dpor`. It takes a share of the runs
/// until it is done, or until it is clear that it cannot end in a proof.
class ProofAttempt {
 public:
  ProofAttempt(const SearchState& state, const PlannerSettings& settings);

  void begin_batch(Schedule& schedule, std::uint64_t runs_so_far);

  enum class Answer : std::uint8_t {
    takes_run,
    leaves_run,
    needs_feedback,  // It cannot go on before the batch has been run.
  };

  Answer plan_run(RunRequest& request);
  void learn(const RunFeedback& run);

  [[nodiscard]] bool has_succeeded() const { return phase_ == Phase::proven; }
  /// Without a proof, it only says what has stood in the way.
  void add_to(Summary& summary) const;

 private:
  enum class Phase : std::uint8_t { untried, trying, proven, given_up };

  /// Returns what `dpor` has covered so far.
  [[nodiscard]] Summary progress() const;

  const SearchState& state_;
  std::unique_ptr<Planner> dpor_;
  Phase phase_;
  GapSet gaps_ = 0;  // at which it has given up
  std::uint64_t offers_ = 0;
  std::uint64_t runs_ = 0;
};

}  // namespace stressmin
