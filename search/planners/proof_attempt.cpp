#include "search/planners/proof_attempt.hpp"

namespace stressmin {
namespace {

/// Sampling finds shallow bugs sooner, so it has the first runs to itself.
constexpr std::uint64_t kFirstSampledRuns = 64;
constexpr std::uint64_t kRunsPerRunOfTheProof = 4;

constexpr std::uint32_t kThreadsOfASmallTest = 8;

/// A tree that has grown this wide would take far more than the runs that a proof may have.
constexpr std::uint64_t kMostOpenRuns = 2000;
constexpr std::uint64_t kMostRunsOfAProof = 20'000;

}  // namespace

ProofAttempt::ProofAttempt(const SearchState& state, const PlannerSettings& settings)
    : state_(state),
      dpor_(strategy_named("dpor").make(state, settings)),
      phase_(settings.shard.count == 1 ? Phase::untried : Phase::given_up) {}

void ProofAttempt::begin_batch(Schedule& schedule, std::uint64_t runs_so_far) {
  if (phase_ == Phase::untried && runs_so_far >= kFirstSampledRuns) {
    const bool is_small =
        state_.threads() <= kThreadsOfASmallTest && !schedule.hints.has_many_choices();
    phase_ = is_small ? Phase::trying : Phase::given_up;
  }
  if (phase_ != Phase::trying) return;
  dpor_->begin_batch(schedule);
  const Summary now = progress();
  if (now.is_proof()) {
    phase_ = Phase::proven;
  } else if (now.gaps != 0 || now.dpor->open_runs == 0 || now.dpor->open_runs > kMostOpenRuns ||
             runs_ > kMostRunsOfAProof) {
    phase_ = Phase::given_up;
    gaps_ = now.gaps;
    dpor_.reset();
  }
}

ProofAttempt::Answer ProofAttempt::plan_run(RunRequest& request) {
  if (phase_ != Phase::trying || offers_++ % kRunsPerRunOfTheProof != 0) return Answer::leaves_run;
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
