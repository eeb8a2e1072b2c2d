#include "monitor/engine/run_state.hpp"

#include <algorithm>

#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/stack/unwind.hpp"

namespace stressmin {

void RunState::rewind() {
  RunLocals::clear();
  heap.rewind();
}

void RunState::clear(const Plan& next) {
  plan = &next;
  ++generation;
  joins = 0;
  unseen_calls = 0;
  calls_overlapped = switches_stacks = has_loaded_code = has_unseen_library = false;
  totals = {};
  stalls = {};
  due = {};
  silent_steps = 0;
  shared_mappings.clear();
  unscheduled_accesses.clear();
  threads.clear();
  memory_hasher.begin_run();
  ready.clear();
  clock.reset(next.scenario.pacing.pace, next.lag_of_leaps);
  begin_loops();
  memory_model.begin_run(MemoryModel::sc);
  weakness = Weakness::none;
}

void RunState::begin(const Plan& next) {
  clear(next);
  process_model = nullptr;
}

RunState::Saved RunState::save() {
  saved_generation = generation;
  RunLocals::save();
  heap.save();
  return {*current, clock, totals, silent_steps, switches_stacks, due, process_model};
}

void RunState::restore(const Saved& saved, const Plan& next) {
  clear(next);
  RunLocals::restore();
  current = &threads.add(threads.take_context().context);
  *current = saved.main;
  clock.restore(saved.clock);
  totals = saved.totals;
  silent_steps = saved.silent_steps;
  switches_stacks = saved.switches_stacks;
  due = saved.due;
  process_model = saved.process_model;
}

void RunState::begin_loops() {
  countdown.disarm_all();
  loops.begin_run(*plan);
  fairness.reset(plan->scenario.pacing);
}

void RunState::forget_loops(Thread& self) {
  begin_loops();
  self.loop = {.scratch_registers = self.loop.scratch_registers, .look = std::move(self.loop.look)};
  self.loop.look.steps.clear();
  loops.begin_thread(self);
}

void RunState::keep_only(Thread& self, const Plan& next) {
  plan = &next;
  stalls = {};
  calls_overlapped = false;
  joins = 0;
  totals = {};
  due = {};
  silent_steps = 0;
  for (Thread* thread : threads.live()) clock.disarm(*thread);
  ready.clear();
  threads.keep_only(self);
  memory_model.turn_off();
  forget_loops(self);
  self.key = ThreadKey::main;
  self.spawned = 0;
  self.call = {};
  self.call_stack = kNone;
  self.turn = {.left_when = clock.now(), .idle = clock.now()};
  self.has_recorded_memory = false;
}

void RunState::end_wait(Thread& thread, WaitResult result) {
  if (result == WaitResult::timed_out && thread.wait.queue != nullptr)
    thread.operation.kind = EventKind::timeout;
  thread.wait.result = result;
  clock.disarm(thread);
  ready.remove(thread);
  ready.add_free(thread);
}

void RunState::expire_deadlines() {
  while (Thread* thread = clock.take_overdue()) {
    if (ReadySet::is_enabled(*thread)) {
      // A lock that can be had never times out, so the deadline is looked at again later.
      clock.arm(*thread, clock.after(std::chrono::milliseconds(1)));
    } else {
      end_wait(*thread, WaitResult::timed_out);
    }
  }
}

bool RunState::is_consistent() const {
  const auto deadline_of = [](const Thread* thread) { return thread->wait.deadline; };
  const auto is_filed = [](const Thread* thread) {
    const WaitState& wait = thread->wait;
    return wait.queue == nullptr || (wait.position < wait.queue->threads.size() &&
                                     wait.queue->threads[wait.position] == thread);
  };
  return threads.is_consistent() && std::ranges::all_of(threads.live(), is_filed) &&
         std::ranges::is_sorted(clock.sleepers(), std::greater(), deadline_of) &&
         totals.preemptions <= totals.switches && totals.switches <= totals.events;
}

bool RunState::enabled(ThreadIndex thread) const {
  const Thread& found = threads[thread];
  return (&found == current && current_can_continue) || ReadySet::is_enabled(found);
}

std::uint64_t RunState::steps_of(ThreadIndex thread) const {
  const Thread* found = &threads[thread];
  return found->turn.steps + (found == current ? totals.events - fairness.turn_began() : 0);
}

ThreadIndex RunState::blocker(ThreadIndex thread) const {
  const Thread& blocked = threads[thread];
  if (blocked.wait.queue == nullptr) return kNone;
  if (blocked.wait.queue->wait_condition == nullptr) return blocked.wait.awaited;
  const ThreadIndex holder = blocked.wait.queue->wait_condition->holder();
  if (holder != kNone) return holder < threads.count() ? holder : kNone;
  if (blocked.operation.kind != EventKind::lock) return kNone;
  const auto* lock = reinterpret_cast<const void*>(blocked.operation.address);
  const std::span<Thread* const> live = threads.live();
  const auto reader = std::ranges::find_if(
      live, [&](const Thread* other) { return std::ranges::count(other->read_locks, lock) > 0; });
  return reader == live.end() ? kNone : (*reader)->index;
}

ThreadIndex RunState::other(std::uint64_t bits) const {
  const Thread* chosen = ready.choose(bits);
  return chosen == nullptr ? kNone : chosen->index;
}

ThreadIndex RunState::next_in_line() const {
  const Thread* next = ready.longest_waiting(scramble(totals.events));
  return next == nullptr ? kNone : next->index;
}

std::span<ThreadIndex> RunState::all_enabled() const {
  if (enabled_.size() <= threads.live().size()) enabled_.resize(2 * threads.live().size() + 1);
  enabled_.front() = current->index;
  return {enabled_.data(), ready.list(enabled_.data() + (current_can_continue ? 1 : 0))};
}

bool RunState::has_deadline(ThreadIndex thread) const {
  return threads[thread].wait.deadline != kNever && !enabled(thread);
}

std::chrono::nanoseconds RunState::time_left(ThreadIndex thread) const {
  return std::max(threads[thread].wait.deadline - clock.now(), Instant());
}

ThreadIndex RunState::next_deadline() const {
  const std::span<Thread* const> sleepers = clock.sleepers();
  return !sleepers.empty() && has_deadline(sleepers.back()->index) ? sleepers.back()->index : kNone;
}

ThreadIndex RunState::owner_of_stack(std::uint64_t address) const {
  const Thread* owner = threads.owner_of_stack(address);
  return owner == nullptr ? kNone : owner->index;
}

bool RunState::take_library_call() const { return std::exchange(call_checks.has_met_any, false); }

std::uint64_t RunState::stack_pointer() const {
  if (current->finished()) return current->stack.high;
  return current->stack.contains(current->caller.slot()) ? current->caller.slot() : 0;
}

std::uint64_t RunState::hash_of_state() const {
  if (!current->stack.contains(current->caller.slot())) return 0;
  return hash_thread_state(current->caller, current->stack) + current->loop.scratch_registers;
}

}  // namespace stressmin
