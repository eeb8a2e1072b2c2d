// This file works out how far a thread may go by leaves.

#include <algorithm>
#include <climits>

#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/engine.hpp"

namespace stressmin {

void Engine::arm_places() {
  countdown.disarm_all();
  run_.dispatcher.visit_places([](LocationId place) { countdown.arm(page_offset_of(place)); });
  for (const LocationId place : recording_.counted_places()) countdown.arm(page_offset_of(place));
  for (const Poll& poll : run_.loops.known_waits.all()) countdown.arm(poll.instruction);
}

void Engine::start_countdown(Thread& self) {
  run_.settle();
  if (has_listeners_ || self.scopes.forbid_leaves() || self.operation.kind == EventKind::yield)
    return;
  const Due& due = run_.due;
  const auto steps_until = [](std::uint64_t end, std::uint64_t now) {
    return end - std::min(end, now);
  };
  const bool is_quiet = self.scopes.hide_from(kScheduler);
  const bool are_events = !is_quiet && !run_.threads.is_alone();
  std::uint64_t steps = is_quiet ? kUnlimited : self.loop.steps_to_look;
  std::uint64_t choices = UINT32_MAX;
  if (are_events) {
    steps = std::min(
        {steps, steps_until(due.next_stop, run_.totals.events), run_.clock.steps_to_deadline()});
    choices = std::min(choices, run_.dispatcher.granted_unseen(run_));
  } else {
    steps = std::min(steps, steps_until(due.next_silent_review, run_.silent_steps));
  }
  if (steps == 0) return;
  countdown.steps = countdown.given_steps = static_cast<std::uint32_t>(steps);
  countdown.choices = countdown.given_choices = static_cast<std::uint32_t>(choices);
  const Terms& terms = run_.dispatcher.terms();
  countdown.local_places = are_events && terms.filter != nullptr && !terms.filter->words.empty()
                               ? terms.filter->words.data()
                               : nullptr;
  countdown.skipped_kinds = terms.skipped_kinds;
  countdown.are_events = are_events;
  countdown.is_quiet = is_quiet;
  const bool synchronizes = !is_quiet && !run_.memory_model.is_on();
  countdown.takes_locks = synchronizes && are_events && analysis_.listener() == nullptr;
  // The first atomic with a weaker order is noted.
  countdown.weakest_order = !synchronizes                                   ? INT_MAX
                            : are_events && run_.weakness == Weakness::none ? __ATOMIC_SEQ_CST
                                                                            : __ATOMIC_RELAXED;
  countdown.stack_limit = self.stack.low + kRoomOfTheRuntime;
  const bool notes_private_accesses = (call_checks.reasons & kForAProof) != 0;
  countdown.unvisited_stack = {self.stack.low, notes_private_accesses   ? 0
                                               : self.visited.high == 0 ? self.stack.high
                                                                        : self.visited.low};
  countdown.own_stack = kStacksBase + self.context * kStackStride;
  countdown.visited_stack = run_.threads.visited_stack(visited_context_);
}

}  // namespace stressmin
