// This file has the start of a run, and the birth and death of its threads.

#include <algorithm>
#include <cstdlib>

#include "monitor/call_checks.hpp"
#include "monitor/context/cpu.hpp"
#include "monitor/engine.hpp"
#include "monitor/thread_exit.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace {

/// The argument of a new thread may be a variable of its parent, or a closure that points to some.
void note_variables_handed_on(Thread& parent, const void* argument, const Heap& heap) {
  constexpr std::size_t kWordsOfAClosure = 16;
  const auto note = [&](std::uintptr_t address) {
    if (parent.stack.contains(address)) parent.note_visit(address);
  };
  const auto address = reinterpret_cast<std::uintptr_t>(argument);
  note(address);
  if (!Heap::owns(argument) || address % sizeof address != 0) return;
  for (std::size_t words = 1;
       words <= kWordsOfAClosure && heap.is_usable(argument, words * sizeof address); ++words)
    note(cpu::peek(address + (words - 1) * sizeof address, sizeof address));
}

}  // namespace

void Engine::run_thread(void* thread) {
  Thread& self = *static_cast<Thread*>(thread);
  this_thread = &self;
  self.stack.high = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (const EventRecorder* recorder = engine->recorder()) recorder->enter_step();
  engine->analysis().note_start(self);
  engine->emit(self);
  const ThreadExit exit(self);
  if (engine->surroundings_ != nullptr) engine->surroundings_->handle_interrupts(self, false);
  check_callback(reinterpret_cast<const void*>(self.routine));
  self.result = self.routine(self.argument);
}

Outcome* Engine::run(const Plan& plan, Scheduler& scheduler, const Listeners& listeners,
                     void* (*main)(void*), std::uint64_t pauses_at) {
  surroundings_ = nullptr;
  if (checkpoint_ != nullptr) {
    restore_checkpoint(plan, scheduler, listeners, pauses_at);
  } else {
    run_.begin(plan);
    set_up_ = {.pauses_at = pauses_at};
    begin_scheduling(scheduler, listeners);
    // The start of the main thread is no event, since nothing could come before it.
    run_.current = &add_thread({}, take_context(), {.routine = main});
    run_.current->visibility = Visibility::alone;
  }
  cpu::traps_system_calls = 1;
  run_.current->fiber.resume();
  if (paused_stack_.high != 0) return nullptr;
  return &finish_run();
}

Outcome& Engine::finish_run() {
  attach_next_listener();  // if the set-up has been all of the run
  set_up_.is_repeatable = false;
  (is_in_set_up() ? set_up_.next_scheduler : scheduler_)->end_run(run_);

  run_.current = nullptr;
  if (!run_.has_joined_all()) run_.unseen_calls |= call_checks.gaps;
  call_checks = {};
  analysis_.attach(nullptr);
  long_run_scheduler_.reset();
  if (is_searched_) {
    status_.totals = run_.totals;
    status_.most_threads = std::max(status_.most_threads, run_.count());
  }
  outcome_.run.interruptions = recording_.end_run();
  outcome_.calls_overlapped = run_.calls_overlapped;
  outcome_.weakness = run_.weakness;
  outcome_.steps = run_.totals.events;
  outcome_.length = is_in_set_up() ? 0
                                   : (run_.all_steps() - run_.steps_of_set_up) /
                                         run_.plan->scenario.pacing.slowdown();
  outcome_.threads = run_.count();
  outcome_.steps_of_tail = run_.silent_steps - tail_began_.value_or(run_.silent_steps);
  outcome_.silent_steps =
      run_.silent_steps - std::min(run_.silent_steps, last_offer_for_any_date().silent_steps);
  outcome_.was_hurried = run_.clock.was_seen_to_hurry();
  outcome_.elapsed = run_.clock.now();
  outcome_.waits.assign(run_.loops.learner.learned().begin(), run_.loops.learner.learned().end());
  return outcome_;
}

void Engine::begin_scheduling(Scheduler& scheduler, const Listeners& listeners) {
  recording_.begin_run(listeners.observer, listeners.late_observer);
  due_ = {};
  set_up_listener_.facts = {};
  begin_set_up(scheduler, listeners, 0);
}

void Engine::restart(const Plan& plan, Scheduler& scheduler, const Listeners& listeners) {
  const InterpositionOff interposition_off;
  Thread& self = *run_.current;
  run_.keep_only(self, plan);
  recording_.end_run();
  set_up_ = {};
  begin_scheduling(scheduler, listeners);
  forbid_checkpoints();
  self.visibility = Visibility::alone;
  introduce(self, {});
  analysis_.note_start(self);
}

pthread_t Engine::spawn(Thread& self, const SpawnRequest& request, Caller caller) {
  end_set_up();
  if (run_.plan->ends_at_first_spawn) end(Ending::cut);
  end_serial_phase();
  if (run_.has_joined_all()) {
    call_checks.gaps = 0;
    if ((call_checks.reasons & kForAProof) != 0 && caller &&
        generated::objects_of(run_.plan->scenario) == nullptr)
      check_callers(caller, modules_);
  }
  // What a thread does alone is not modelled.
  if (run_.memory_model.is_on() && run_.threads.is_alone()) run_.memory_model.forget_all();
  const ThreadRecord record{.key = child_of(self.key, self.spawned),
                            .parent = self.index,
                            .spawn_number = self.spawned,
                            .team = request.team,
                            .role = request.role};
  ++self.spawned;
  const bool is_removed = !request.is_helper && run_.plan->scenario.removes(record.key);
  if (!is_removed) step(self, EventKind::spawn, nullptr, caller);

  const std::uint32_t context = take_context();
  if (is_removed) {
    run_.threads.add_removed(context);
    if (request.detached) run_.threads.release(context);
  } else {
    Thread& child = add_thread(record, context, request);
    child.inherited = request.inherited.value_or(self.inherited);
    run_.ready.add_free(child);
    run_.clock.note_spawn();
    note_variables_handed_on(self, request.argument, run_.heap);
    emit(self, child.index);
  }
  return contexts_.handle_of(context);
}

WaitResult Engine::join(Thread& self, pthread_t handle, Caller caller, Instant deadline) {
  const Thread& target = *run_.threads.find(handle);
  if (!run_.threads.is_removed(target)) {
    const WaitResult result =
        await(self, EventKind::join, nullptr, caller, target.alive, deadline, kByCancel);
    emit(self, target.index);
    if (result != WaitResult::ready) return result;
    if (run_.threads.find(handle) != &target) misuse(Fault::double_join);
    ++run_.joins;
    if (run_.has_joined_all()) {
      run_.unseen_calls |= call_checks.gaps;
      begin_serial_phase();
    }
  }
  run_.threads.release(contexts_.context_of(handle));
  return WaitResult::ready;
}

void Engine::detach(pthread_t handle) {
  Thread& target = *run_.threads.find(handle);
  if (target.finished()) return run_.threads.release(contexts_.context_of(handle));
  target.detached = true;
}

void Engine::name_thread(Thread& thread, std::string_view name) {
  name = name.substr(0, thread.inherited.name.size() - 1);
  thread.inherited.name = {};
  std::ranges::copy(name, thread.inherited.name.begin());
  if (recording_.is_active() && thread.index != kNone)
    recorder()->observer().on_thread_name(thread.index, name);
}

void Engine::raise_stack_limit(std::size_t size) {
  Thread& main = run_.threads[kMainThread];
  if (main.finished() || main.context != 0) return;
  const std::uintptr_t low =
      contexts_.extend_stack(0, std::min(size, ThreadContextPool::kLargestStack));
  if (low != 0) main.stack.low = std::min(main.stack.low, low);
}

void Engine::finish(Thread& self) {
  self.scopes.leave_all(Scope::quiet);
  self.call = {};
  step(self, EventKind::finish, nullptr, {});
  emit(self);
  // Only after pthread_exit in the main thread can another thread be the last.
  if (run_.threads.is_alone()) std::exit(EXIT_SUCCESS);

  if (recording_.is_active()) recorder()->close();
  run_.threads.note_finished(self);
  contexts_.clear_id(self.context);
  self.alive.open();
  condition_changed(self.alive);
  if (self.detached) run_.threads.release(self.context);
  decide_while_blocked(self);
  __builtin_unreachable();
}

std::uint32_t Engine::take_context() {
  const ThreadTable::ContextGrant grant = run_.threads.take_context();
  if (grant.fault != Fault::none) give_up(Ending::limit, Diagnosis{grant.fault});
  if (grant.was_used) analysis_.note_reused_context(grant.context);
  return grant.context;
}

Thread& Engine::add_thread(const ThreadRecord& record, std::uint32_t context,
                           const SpawnRequest& request) {
  const pid_t id = context == 0 ? process_id : kVirtualProcessId + static_cast<pid_t>(context);
  Stack stack = contexts_.renew(context, request.stack_size, id);
  if (stack.high == 0)
    give_up(Ending::limit, Diagnosis{Fault::stack_too_large, request.stack_size});
  if (request.own_stack.high != 0) {
    stack = request.own_stack;
    analysis_.note_fresh_memory(reinterpret_cast<const void*>(stack.low), stack.high - stack.low);
  }
  Thread& thread = run_.threads.add(context);
  thread.id = id;
  thread.is_helper = request.is_helper;
  thread.stack_size = request.stack_size;
  thread.guard_size = request.guard_size;
  thread.key = record.key;
  thread.stack = stack;
  thread.fiber = Fiber(stack, contexts_.handle_of(context), run_thread, &thread);
  thread.turn.left_at = run_.totals.events;
  thread.turn.left_when = thread.turn.idle = run_.clock.now();
  thread.routine = request.routine;
  thread.argument = request.argument;
  thread.detached = request.detached;

  introduce(thread, record);
  return thread;
}

void Engine::introduce(Thread& thread, const ThreadRecord& record) {
  scheduler_->spawned(thread.index, thread.key);
  if (AnalysisListener* listener = analysis_.listener())
    listener->on_thread(thread.index, thread.key);
  if (recording_.is_active()) recording_.note_thread(thread, record);
}

}  // namespace stressmin
