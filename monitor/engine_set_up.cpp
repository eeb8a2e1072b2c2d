// This file has the set-up of a run, which set_up.hpp explains, and the checkpoint in it.

#include <algorithm>
#include <utility>

#include "monitor/call_checks.hpp"
#include "monitor/context/cpu.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

/// The strategies of a search draw their choices afresh, and would only waste some on the set-up.
/// The others follow an earlier run step by step.
bool is_told_of_set_up(const Schedule& schedule) {
  const bool searches = schedule.as<strategy::Sampled>() != nullptr || schedule.is_exhaustive();
  return !searches || !schedule.constraints.empty();
}

/// The set-up of a trace of an older format may go otherwise.
bool has_present_rules(const Scenario& scenario) {
  return scenario.withholds_set_up_blocks && !scenario.shows_idle_wakes;
}

bool is_of_the_set_up(const Pick& pick) {
  return !pick.id.inside_call && pick.id.call == CallId{ThreadKey::main, 0};
}

}  // namespace

void Engine::begin_set_up(Scheduler& scheduler, const Listeners& listeners, std::size_t steps) {
  const bool is_kept = set_up_.pauses_at != 0;
  AnalysisListener* listener = scheduler.listen_before(listeners.listener);
  set_up_.next_scheduler = &scheduler;
  // Coverage names each object by where it was made, so it has to see all of the run.
  const bool sees_all = listener != nullptr && listener->wants_origins();
  set_up_.next_listener = sees_all ? nullptr : listener;
  set_up_.is_repeatable = !sees_all && has_present_rules(run_.plan->scenario);
  set_up_scheduler_.rewind(steps, is_kept || is_told_of_set_up(run_.plan->schedule));
  analysis_.attach(sees_all || (listener == nullptr && !is_kept) ? listener : &set_up_listener_);
  analysis_.ignore_accesses(true);
  tail_began_.reset();
  call_checks = {};
  wants_signature_ = listeners.wants_signature;
  is_searched_ = listeners.is_searched;
  adopt(set_up_scheduler_);
  blocked_calls_ = {};
  outcome_.diagnosis = {};
  outcome_.problem.clear();
  outcome_.run.failure.reset();
  if (is_searched_) status_.totals = run_.totals;
}

void Engine::leave_set_up() {
  Thread& self = *run_.current;
  Scheduler& scheduler = *std::exchange(set_up_.next_scheduler, nullptr);
  const Plan& plan = *run_.plan;
  set_up_.is_repeatable = false;
  run_.heap.end_set_up(plan.scenario.seed);
  run_.forget_loops(self);
  run_.memory_model.begin_run(std::min(plan.scenario.memory, plan.limits.memory));
  call_checks = {static_cast<std::uint8_t>((plan.schedule.is_exhaustive() ? kForAProof : 0) |
                                           (run_.memory_model.is_on() ? kForWeakMemory : 0))};
  due_.cut = plan.limits.events + std::min(run_.totals.events, kUnlimited - plan.limits.events);
  run_.steps_of_set_up = run_.all_steps();
  if (const std::uint64_t slowdown = plan.scenario.pacing.slowdown();
      plan.limits.endless < kUnlimited / 4 / slowdown) {
    due_.doubt = run_.all_steps() + plan.limits.endless * slowdown;
    due_.endless = due_.doubt + (plan.limits.endless + plan.patience) * slowdown;
  }
  due_.checkpoint = due_.plain_checkpoint = 0;
  if (recording_.is_active()) recorder()->end_set_up();
  run_.events_of_set_up = run_.totals.events;
  attach_next_listener();
  analysis_.ignore_accesses(false);
  adopt(scheduler);
  scheduler.spawned(self.index, self.key);
  if (!is_told_of_set_up(plan.schedule)) return;

  const Operation pending = self.operation;
  const std::uint64_t events = std::exchange(run_.totals.events, 0);
  const bool could_continue = std::exchange(run_.current_can_continue, true);
  bool goes_on = true;
  for (const Operation& step : set_up_scheduler_.steps()) {
    self.operation = step;
    goes_on = goes_on && (scheduler.skips_choice_for(step) || scheduler.take_granted_step() ||
                          scheduler.next({self.index}, run_) != kNone);
    ++run_.totals.events;
  }
  self.operation = pending;
  run_.totals.events = events;
  run_.current_can_continue = could_continue;
  if (!goes_on) give_up(Ending::diverged, std::string());
}

void Engine::attach_next_listener() {
  if (analysis_.listener() != &set_up_listener_) return;
  AnalysisListener* listener = set_up_.next_listener;
  analysis_.attach(listener);
  if (listener == nullptr) return;
  listener->on_thread(run_.current->index, run_.current->key);
  set_up_listener_.tell(*listener);
}

void Engine::consider_checkpoint() {
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  ++set_up_.offers;
  if (status_.lasting_change != LastingChange::none || !run_.current->stack.contains(frame) ||
      !RunLocals::can_be_saved())
    return;
  // To fill a large block may be a single step, or none.
  set_up_.last_offer = {set_up_.offers, run_.silent_steps,
                        run_.all_steps() + run_.heap.used() / Heap::kAlignment};
  if (set_up_.offers != set_up_.pauses_at) return;

  // The switch to another fiber keeps the registers below this frame.
  constexpr std::size_t kRoomOfASwitch = 512;
  cpu::traps_system_calls = 0;
  paused_stack_ = {frame - kRoomOfASwitch, ThreadContextPool::room_for_stack(0).high};
  home_.resume();
}

std::vector<AddressRange> Engine::make_checkpoint() {
  set_up_.pauses_at = 0;
  checkpoint_ =
      std::make_unique<Checkpoint>(Checkpoint{.state = run_.save(),
                                              .set_up = set_up_,
                                              .steps = set_up_scheduler_.steps().size(),
                                              .facts = set_up_listener_.facts,
                                              .due = due_,
                                              .surroundings = surroundings_,
                                              .recorder = recording_.copy_of_recorder(),
                                              .nondeterminism = run_.plan->scenario.nondeterminism,
                                              .environment_seed = run_.plan->environment_seed,
                                              .date = run_.plan->scenario.date()});
  std::vector<AddressRange> memory = run_.heap.memory();
  memory.push_back(std::exchange(paused_stack_, {}));
  memory.push_back(contexts_.storage_in_use(0));
  return memory;
}

bool Engine::can_run(const Plan& plan) const {
  if (checkpoint_ == nullptr) return true;
  const SetUpInputs& inputs = checkpoint_->set_up.inputs;
  return plan.coverage_options.metrics.empty() && has_present_rules(plan.scenario) &&
         plan.scenario.nondeterminism == checkpoint_->nondeterminism &&
         (!inputs.has_read_a_clock || plan.environment_seed == checkpoint_->environment_seed) &&
         (!inputs.before_date || plan.scenario.date() == checkpoint_->date) &&
         (!inputs.has_called_rand || std::ranges::none_of(plan.scenario.picks, is_of_the_set_up));
}

void Engine::restore_checkpoint(const Plan& plan, Scheduler& scheduler, const Listeners& listeners,
                                std::uint64_t pauses_at) {
  run_.restore(checkpoint_->state, plan);
  set_up_ = checkpoint_->set_up;
  set_up_.pauses_at = pauses_at;
  set_up_listener_.facts = checkpoint_->facts;
  due_ = checkpoint_->due;
  surroundings_ = checkpoint_->surroundings;
  recording_.resume_run(checkpoint_->recorder, listeners.observer, listeners.late_observer);
  begin_set_up(scheduler, listeners, checkpoint_->steps);
}

}  // namespace stressmin
