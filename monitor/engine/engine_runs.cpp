// This file has the beginning of a run, the end of its set-up, and what is told of it afterwards.

#include <algorithm>

#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/lifecycle.hpp"

namespace stressmin {
namespace {

// These are beside the one unit of every step.
constexpr std::uint64_t kWorkOfAFullStep = 5;
constexpr std::uint64_t kWorkOfASwitch = 10;
constexpr std::uint64_t kWorkOfAThread = 200;
constexpr std::uint64_t kWorkOfASystemCall = 400;

}  // namespace

Outcome* Engine::run(const Plan& plan, Scheduler& scheduler, const Listeners& listeners,
                     void* (*main)(void*), std::uint64_t pauses_at) {
  if (checkpoint_ != nullptr) {
    run_.restore(checkpoint_->state, plan);
    recording_.resume_run(checkpoint_->recorder, listeners.event_sink, listeners.late_event_sink);
    begin_set_up(checkpoint_->set_up, scheduler, listeners, pauses_at);
  } else {
    run_.begin(plan);
    recording_.begin_run(listeners.event_sink, listeners.late_event_sink);
    begin_set_up({}, scheduler, listeners, pauses_at);
    lifecycle::add_main_thread(main);
  }
  cpu::traps_system_calls = 1;
  run_.current->fiber.resume();
  return set_up_.has_paused() ? nullptr : &finish_run();
}

void Engine::restart(const Plan& plan, Scheduler& scheduler, const Listeners& listeners) {
  const InterpositionOff interposition_off;
  Thread& self = *state().current;
  run_.keep_only(self, plan);
  recording_.end_run(endings_.outcome().run);
  recording_.begin_run(listeners.event_sink, listeners.late_event_sink);
  begin_set_up({}, scheduler, listeners, 0);
  set_up_.forbid_checkpoints();
  self.visibility = Visibility::alone;
  introduce(self, {});
  analysis_.note_start(self);
}

void Engine::begin_set_up(const SetUp::Saved& saved, Scheduler& scheduler,
                          const Listeners& listeners, std::uint64_t pauses_at) {
  endings_.begin_run(listeners.wants_signature);
  tail_began_.reset();
  call_checks = {};
  is_searched_ = listeners.is_searched;
  brancher_ = listeners.brancher;
  run_.dispatcher.begin(set_up_.begin(saved, scheduler, listeners.listener, pauses_at));
  heed_terms();
  if (!is_searched_) return;
  status_.totals = run_.totals;
  status_.stall = {};
}

std::vector<AddressRange> Engine::make_checkpoint() {
  checkpoint_ = std::make_unique<Checkpoint>(run_, set_up_, recording_);
  std::vector<AddressRange> memory = run_.heap.memory();
  memory.push_back(set_up_.take_paused_stack());
  memory.push_back(contexts_.storage_in_use(0));
  return memory;
}

void Engine::leave_set_up() {
  Thread& self = *state().current;
  const Plan& plan = *run_.plan;
  run_.heap.end_set_up(plan.scenario.seed);
  run_.forget_loops(self);
  run_.memory_model.begin_run(std::min(plan.scenario.memory, plan.limits.memory));
  call_checks = {static_cast<std::uint8_t>((plan.schedule.is_exhaustive() ? kForAProof : 0) |
                                           (run_.memory_model.is_on() ? kForWeakMemory : 0))};
  run_.due.cut = plan.limits.events + std::min(run_.totals.events, kUnlimited - plan.limits.events);
  run_.steps_of_set_up = run_.all_steps();
  if (const std::uint64_t slowdown = plan.scenario.pacing.slowdown();
      plan.limits.endless < kUnlimited / 4 / slowdown) {
    run_.due.overlong = run_.all_steps() + plan.limits.endless * slowdown;
    run_.due.endless = run_.due.overlong + (plan.limits.endless + plan.patience) * slowdown;
  }
  stop_at_next_step();
  if (recording_.is_active()) {
    recorder()->end_set_up();
    recording_.begin_counting();
  }
  run_.full_steps = run_.system_calls = 0;
  visited_context_ = kNone;
  run_.events_of_set_up = run_.totals.events;
  run_.dispatcher.begin(set_up_.end(), plan.schedule.constraints);
  arm_places();
  heed_terms();
  run_.dispatcher.spawned(self.index, self.key);
  if (!set_up_.catch_up()) endings_.give_up(Ending::diverged, std::string());
}

void Engine::introduce(Thread& thread, const ThreadRecord& record) {
  run_.dispatcher.spawned(thread.index, thread.key);
  run_.loops.begin_thread(thread);
  if (AnalysisListener* listener = analysis_.listener())
    listener->on_thread(thread.index, thread.key);
  if (recording_.is_active()) recording_.note_thread(thread, record);
}

Outcome& Engine::finish_run() {
  run_.settle();
  const bool was_all_set_up = !set_up_.is_over();
  (was_all_set_up ? set_up_.end() : run_.dispatcher.scheduler()).end_run(run_);

  run_.current = nullptr;
  if (!run_.has_joined_all()) run_.unseen_calls |= call_checks.gaps;
  call_checks = {};
  analysis_.attach(nullptr);
  if (is_searched_) {
    status_.totals = run_.totals;
    status_.most_threads = std::max(status_.most_threads, run_.count());
  }
  Outcome& outcome = endings_.outcome();
  recording_.end_run(outcome.run);
  outcome.calls_overlapped = run_.calls_overlapped;
  outcome.was_overruled = run_.fairness.has_intervened();
  outcome.weakness = run_.weakness;
  outcome.steps = run_.totals.events;
  outcome.length = was_all_set_up ? 0
                                  : (run_.all_steps() - run_.steps_of_set_up) /
                                        run_.plan->scenario.pacing.slowdown();
  outcome.threads = run_.count();
  outcome.steps_of_tail = run_.silent_steps - tail_began_.value_or(run_.silent_steps);
  outcome.silent_steps = silent_steps_after_checkpoint();
  if (was_all_set_up) run_.full_steps = run_.system_calls = 0;
  outcome.work = work();
  outcome.work_outside = run_.system_calls * kWorkOfASystemCall;
  outcome.was_hurried = run_.clock.was_seen_to_hurry();
  outcome.elapsed = run_.clock.now();
  outcome.last_reading = run_.clock.last_reading();
  const std::span<const Poll> waits = run_.loops.known_waits.learned();
  outcome.waits.assign(waits.begin(), waits.end());
  return outcome;
}

std::uint64_t Engine::silent_steps_after_checkpoint() const {
  return run_.silent_steps -
         std::min(run_.silent_steps, set_up_.last_offer_for_any_date().silent_steps);
}

std::uint64_t Engine::work() const {
  return run_.totals.events + silent_steps_after_checkpoint() / kSilentStepsPerEvent +
         run_.full_steps * kWorkOfAFullStep + run_.totals.switches * kWorkOfASwitch +
         run_.count() * kWorkOfAThread + run_.system_calls * kWorkOfASystemCall;
}

GapSet Engine::gaps() {
  const bool was_shared_after_all =
      std::ranges::any_of(run_.unscheduled_accesses, [&](const auto& access) {
        const Stack visited = run_.threads[access.first].visited;
        return access.second.low < visited.high && visited.low < access.second.high;
      });
  const bool is_unseen = was_shared_after_all || analysis_.has_unseen_code() ||
                         !status_.has(Notice::has_hooks) || status_.has(Notice::unseen_assembly) ||
                         run_.may_have_aliases() || status_.lasting_change != LastingChange::none;
  const bool is_weakened =
      run_.memory_model.has_hidden_a_choice() ||
      (run_.weakness != Weakness::none && run_.plan->limits.memory < MemoryModel::cpp17);
  return run_.unseen_calls | (set_up_.has_read_inputs() ? kInputs : 0) |
         (is_unseen ? kUnseenCode : 0) | (is_weakened ? kWeakenedModel : 0);
}

}  // namespace stressmin
