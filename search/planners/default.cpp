// `auto`: the fuzzer, and beside it an attempt to prove a small test correct.

#include "search/planners/proof_attempt.hpp"

namespace stressmin {
namespace {

class DefaultPlanner final : public Planner {
 public:
  DefaultPlanner(const SearchState& state, const PlannerSettings& settings)
      : Planner(state, settings),
        fuzzer_(strategy_named("feedback").make(state, settings)),
        proof_(state, settings),
        stops_at_proof_(settings.stops_at_proof) {}

  void begin_batch(Schedule& schedule) override {
    proof_.begin_batch(schedule, fuzzed_runs_);
    fuzzer_->begin_batch(schedule);
  }

  bool plan_run(RunRequest& request) override {
    if (stops_at_proof_ && proof_.has_succeeded()) return false;
    const ProofAttempt::Answer answer = proof_.plan_run(request);
    if (answer != ProofAttempt::Answer::leaves_run)
      return answer == ProofAttempt::Answer::takes_run;
    ++fuzzed_runs_;
    return fuzzer_->plan_run(request);
  }

  void learn(const RunFeedback& run) override {
    if (std::holds_alternative<RunSpec::Dpor>(run.spec.strategy)) return proof_.learn(run);
    fuzzer_->learn(run);
  }

  void add_to(Summary& summary) const override { proof_.add_to(summary); }
  void store(Corpus& corpus) const override { fuzzer_->store(corpus); }

 private:
  std::unique_ptr<Planner> fuzzer_;
  ProofAttempt proof_;
  bool stops_at_proof_;
  std::uint64_t fuzzed_runs_ = 0;
};

}  // namespace

std::unique_ptr<Planner> make_default_planner(const SearchState& state,
                                              const PlannerSettings& settings) {
  return std::make_unique<DefaultPlanner>(state, settings);
}

}  // namespace stressmin
