#include "monitor/engine/set_up/checkpoint.hpp"

#include <algorithm>

namespace stressmin {
namespace {

bool is_of_the_set_up(const Pick& pick) {
  return !pick.id.inside_call && pick.id.call == CallId{ThreadKey::main, 0};
}

}  // namespace

Checkpoint::Checkpoint(RunState& run, const SetUp& set_up, const RecordingPipeline& recording)
    : state(run.save()),
      set_up(set_up.save()),
      recorder(recording.copy_of_recorder()),
      nondeterminism_(run.plan->scenario.nondeterminism),
      environment_seed_(run.plan->environment_seed),
      date_(run.plan->scenario.date()) {}

bool Checkpoint::suits(const Plan& plan) const {
  const SetUpInputs& inputs = set_up.progress.inputs;
  return plan.coverage_options.metrics.empty() && plan.scenario.nondeterminism == nondeterminism_ &&
         (!inputs.has_read_a_clock || plan.environment_seed == environment_seed_) &&
         (!inputs.before_date || plan.scenario.date() == date_) &&
         (!inputs.has_called_rand || std::ranges::none_of(plan.scenario.picks, is_of_the_set_up));
}

}  // namespace stressmin
