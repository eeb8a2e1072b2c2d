#include "monitor/engine/set_up/set_up.hpp"

#include <utility>

#include "monitor/engine/context/cpu.hpp"

namespace stressmin {
namespace {

/// The strategies of a search draw their choices afresh, and would only waste some on the set-up.
/// The others follow an earlier run step by step.
bool is_told_of_set_up(const Schedule& schedule) {
  const bool searches = schedule.as<strategy::Sampled>() != nullptr || schedule.is_exhaustive();
  return !searches || !schedule.constraints.empty();
}

}  // namespace

Scheduler& SetUp::begin(const Saved& saved, Scheduler& scheduler, AnalysisListener* listener,
                        std::uint64_t pauses_at) {
  const bool is_kept = pauses_at != 0;
  pauses_at_ = pauses_at;
  progress_ = saved.progress;
  listener_.facts = saved.facts;
  listener = scheduler.listen_before(listener);
  next_scheduler_ = &scheduler;
  // Coverage names each object by where it was made, so it has to see all of the run.
  const bool sees_all = listener != nullptr && listener->wants_origins();
  next_listener_ = sees_all ? nullptr : listener;
  is_repeatable_ = !sees_all;
  scheduler_.rewind(saved.steps, is_kept || is_told_of_set_up(run_.plan->schedule));
  analysis_.attach(sees_all || (listener == nullptr && !is_kept) ? listener : &listener_);
  analysis_.ignore_accesses(true);
  return scheduler_;
}

Scheduler& SetUp::end() {
  is_repeatable_ = false;
  if (analysis_.listener() == &listener_) {
    analysis_.attach(next_listener_);
    if (next_listener_ != nullptr) {
      next_listener_->on_thread(run_.current->index, run_.current->key);
      listener_.tell(*next_listener_);
    }
  }
  analysis_.ignore_accesses(false);
  return *std::exchange(next_scheduler_, nullptr);
}

bool SetUp::catch_up() {
  if (!is_told_of_set_up(run_.plan->schedule)) return true;
  Thread& self = *run_.current;
  const Operation pending = self.operation;
  const std::uint64_t events = std::exchange(run_.totals.events, 0);
  const bool could_continue = std::exchange(run_.current_can_continue, true);
  bool goes_on = true;
  for (const Operation& step : scheduler_.steps()) {
    self.operation = step;
    Point point{self.index};
    goes_on = goes_on && run_.dispatcher.next(point, run_) != kNone;
    ++run_.totals.events;
  }
  self.operation = pending;
  run_.totals.events = events;
  run_.current_can_continue = could_continue;
  return goes_on;
}

void SetUp::consider_checkpoint() {
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  run_.settle();
  ++progress_.offers;
  if (status_.lasting_change != LastingChange::none || !run_.current->stack.contains(frame) ||
      !RunLocals::can_be_saved())
    return;
  // To fill a large block may be a single step, or none.
  progress_.last_offer = {progress_.offers, run_.silent_steps,
                          run_.all_steps() + run_.heap.used() / Heap::kAlignment};
  if (progress_.offers != pauses_at_) return;

  // The switch to another fiber keeps the registers below this frame.
  constexpr std::size_t kRoomOfASwitch = 512;
  cpu::traps_system_calls = 0;
  paused_stack_ = {frame - kRoomOfASwitch, ThreadContextPool::room_for_stack(0).high};
  home_.resume();
}

std::uint32_t SetUp::environment_seed() {
  progress_.inputs.has_read_a_clock = true;
  return run_.plan->environment_seed;
}

std::uint32_t SetUp::date() {
  if (!progress_.inputs.before_date) progress_.inputs.before_date = progress_.last_offer;
  return run_.plan->scenario.date();
}

const Pick* SetUp::listed_rand(const PickId& id) {
  progress_.inputs.has_called_rand = true;
  const Pick* listed = run_.plan->scenario.pick_for(id);
  if (listed != nullptr) forbid_checkpoints();
  return listed;
}

bool SetUp::has_read_inputs() const {
  const SetUpInputs& inputs = progress_.inputs;
  return inputs.has_read_a_clock || inputs.has_called_rand || inputs.before_date;
}

}  // namespace stressmin
