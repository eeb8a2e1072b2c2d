#include "monitor/engine/lifecycle.hpp"

#include <algorithm>
#include <cstdlib>

#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/thread_exit.hpp"
#include "trace/generated.hpp"

namespace stressmin::lifecycle {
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

void run_thread(void* thread) {
  Thread& self = *static_cast<Thread*>(thread);
  this_thread = &self;
  self.stack.high = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (const EventRecorder* recorder = engine->recorder()) recorder->enter_step();
  engine->analysis().note_start(self);
  engine->emit(self);
  const ThreadExit exit(self);
  if (ProcessModel* model = engine->state().process_model) model->handle_interrupts(self, false);
  check_callback(reinterpret_cast<const void*>(self.routine));
  self.result = self.routine(self.argument);
}

std::uint32_t take_context() {
  const ThreadTable::ContextGrant grant = engine->state().threads.take_context();
  if (grant.fault != Fault::none) engine->endings().give_up(Ending::limit, Diagnosis{grant.fault});
  if (grant.was_used) engine->analysis().note_reused_context(grant.context);
  return grant.context;
}

Thread& add_thread(const ThreadRecord& record, std::uint32_t context, const SpawnRequest& request) {
  RunState& run = engine->state();
  const pid_t id = context == 0 ? process_id : kVirtualProcessId + static_cast<pid_t>(context);
  Stack stack = engine->contexts().renew(context, request.stack_size, id);
  if (stack.high == 0)
    engine->endings().give_up(Ending::limit, Diagnosis{Fault::stack_too_large, request.stack_size});
  if (request.own_stack.high != 0) {
    stack = request.own_stack;
    engine->analysis().note_fresh_memory(reinterpret_cast<const void*>(stack.low),
                                         stack.high - stack.low);
  }
  Thread& thread = run.threads.add(context);
  thread.id = id;
  thread.is_helper = request.is_helper;
  thread.stack_size = request.stack_size;
  thread.guard_size = request.guard_size;
  thread.key = record.key;
  thread.stack = stack;
  thread.fiber = Fiber(stack, engine->contexts().handle_of(context), run_thread, &thread);
  thread.turn.left_at = run.totals.events;
  thread.turn.left_when = thread.turn.idle = run.clock.now();
  thread.routine = request.routine;
  thread.argument = request.argument;
  thread.detached = request.detached;

  engine->introduce(thread, record);
  return thread;
}

}  // namespace

void add_main_thread(void* (*main)(void*)) {
  Thread& thread = add_thread({}, take_context(), {.routine = main});
  // Its start is no event, since nothing could come before it.
  thread.visibility = Visibility::alone;
  engine->state().current = &thread;
}

pthread_t spawn(Thread& self, const SpawnRequest& request, Caller caller) {
  RunState& run = engine->state();
  engine->end_set_up();
  if (run.plan->ends_at_first_spawn) engine->endings().cut();
  engine->end_serial_phase();
  if (run.has_joined_all()) {
    call_checks.gaps = 0;
    if ((call_checks.reasons & kForAProof) != 0 && caller &&
        generated::objects_of(run.plan->scenario) == nullptr)
      check_callers(caller, engine->modules());
  }
  // What a thread does alone is not modelled.
  if (run.memory_model.is_on() && run.threads.is_alone()) run.memory_model.forget_all();
  const ThreadRecord record{.key = child_of(self.key, self.spawned),
                            .parent = self.index,
                            .spawn_number = self.spawned,
                            .team = request.team,
                            .role = request.role};
  ++self.spawned;
  const bool is_removed = !request.is_helper && run.plan->scenario.removes(record.key);
  if (!is_removed) engine->step(self, EventKind::spawn, nullptr, caller);

  const std::uint32_t context = take_context();
  if (is_removed) {
    run.threads.add_removed(context);
    if (request.detached) run.threads.release(context);
  } else {
    Thread& child = add_thread(record, context, request);
    child.inherited = request.inherited.value_or(self.inherited);
    run.ready.add_free(child);
    run.clock.note_spawn();
    note_variables_handed_on(self, request.argument, run.heap);
    engine->emit(self, child.index);
  }
  return engine->contexts().handle_of(context);
}

WaitResult join(Thread& self, pthread_t handle, Caller caller, Instant deadline) {
  RunState& run = engine->state();
  const Thread& target = *run.threads.find(handle);
  if (!run.threads.is_removed(target)) {
    const WaitResult result =
        engine->await(self, EventKind::join, nullptr, caller, target.alive, deadline, kByCancel);
    engine->emit(self, target.index);
    if (result != WaitResult::ready) return result;
    if (run.threads.find(handle) != &target) engine->endings().misuse(Fault::double_join);
    ++run.joins;
    if (run.has_joined_all()) {
      run.unseen_calls |= call_checks.gaps;
      engine->begin_serial_phase();
    }
  }
  run.threads.release(engine->contexts().context_of(handle));
  return WaitResult::ready;
}

void detach(pthread_t handle) {
  RunState& run = engine->state();
  Thread& target = *run.threads.find(handle);
  if (target.finished()) return run.threads.release(engine->contexts().context_of(handle));
  target.detached = true;
}

void name_thread(Thread& thread, std::string_view name) {
  name = name.substr(0, thread.inherited.name.size() - 1);
  thread.inherited.name = {};
  std::ranges::copy(name, thread.inherited.name.begin());
  if (engine->recorder() != nullptr && thread.index != kNone)
    engine->recorder()->event_sink().on_thread_name(thread.index, name);
}

void raise_stack_limit(std::size_t size) {
  Thread& main = engine->state().threads[kMainThread];
  if (main.finished() || main.context != 0) return;
  const std::uintptr_t low =
      engine->contexts().extend_stack(0, std::min(size, ThreadContextPool::kLargestStack));
  if (low != 0) main.stack.low = std::min(main.stack.low, low);
}

void finish(Thread& self) {
  RunState& run = engine->state();
  self.scopes.leave_all(Scope::quiet);
  self.call = {};
  engine->step(self, EventKind::finish, nullptr, {});
  engine->emit(self);
  // Only after pthread_exit in the main thread can another thread be the last.
  if (run.threads.is_alone()) std::exit(EXIT_SUCCESS);

  if (engine->recorder() != nullptr) engine->recorder()->close();
  run.threads.note_finished(self);
  engine->contexts().clear_id(self.context);
  self.alive.open();
  engine->condition_changed(self.alive);
  if (self.detached) run.threads.release(self.context);
  engine->decide_while_blocked(self);
  __builtin_unreachable();
}

void step_to_exit(Thread& self) {
  if (engine->state().threads.is_alone()) return;
  self.scopes.leave_all(Scope::quiet);
  engine->step(self, EventKind::exit, nullptr, {});
  engine->emit(self);
}

}  // namespace stressmin::lifecycle
