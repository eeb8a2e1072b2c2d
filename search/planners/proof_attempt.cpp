#include "search/planners/proof_attempt.hpp"

#include "search/constants.hpp"

namespace stressmin {

ProofAttempt::ProofAttempt(const SearchState& state, const PlannerSettings& settings)
    : state_(state),
      dpor_(strategy_named("dpor").make(state, settings)),
      phase_(settings.shard.count == 1 ? Phase::untried : Phase::given_up) {}

void ProofAttempt::begin_batch(Schedule& schedule, std::uint64_t runs_so_far) {
  if (phase_ == Phase::untried && runs_so_far >= proving::kFirstSampledRuns) {
    const bool is_small =
        state_.threads() <= proving::kThreadsOfASmallTest && !schedule.hints.has_many_choices();
    phase_ = is_small ? Phase::trying : Phase::given_up;
  }
  if (phase_ != Phase::trying) return;
  dpor_->begin_batch(schedule);
  const Summary now = progress();
  if (now.is_proof()) {
    phase_ = Phase::proven;
  } else if (now.gaps != 0 || now.dpor->open_runs == 0 ||
             now.dpor->open_runs > proving::kMostOpenRuns || runs_ > proving::kMostRunsOfAProof) {
    phase_ = Phase::given_up;
    gaps_ = now.gaps;
    dpor_.reset();
  }
}

ProofAttempt::Answer ProofAttempt::plan_run(RunRequest& request) {
  if (phase_ != Phase::trying || offers_++ % proving::kRunsPerRunOfTheProof != 0)
    return Answer::leaves_run;
  if (!dpor_->plan_run(request))
    return request.position == 0 ? Answer::leaves_run : Answer::needs_feedback;
  ++runs_;
  request.author = "dpor";
  return Answer::takes_run;
}

void ProofAttempt::learn(const RunFeedback& run) {
  if (phase_ == Phase::trying) dpor_->learn(run);
}

void ProofAttempt::add_to(Summary& summary) const {
  if (dpor_ != nullptr && progress().is_proof()) return dpor_->add_to(summary);
  summary.gaps |= gaps_ | state_.gaps();
}

Summary ProofAttempt::progress() const {
  Summary summary;
  dpor_->add_to(summary);
  return summary;
}

}  // namespace stressmin
