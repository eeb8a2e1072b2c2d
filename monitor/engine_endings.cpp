// This file has the ways in which a run ends.

#include <utility>

#include "monitor/context/cpu.hpp"
#include "monitor/engine.hpp"
#include "monitor/hang.hpp"
#include "monitor/signature.hpp"

namespace stressmin {

void Engine::pass() { end(Ending::passed); }

void Engine::fail(Failure failure) {
  this_thread = nullptr;
  failure.thread = run_.current->index;
  // The failure is stored first. If the stack is too damaged to be read, the fault handler ends the
  // run with it.
  Failure& stored = outcome_.run.failure.emplace(std::move(failure));
  outcome_.signature = variety_signature(stored);
  if (wants_signature_) outcome_.signature = signature_of(stored, run_, resolver_);
  if (recording_.is_active() && stored.call_stack == kNone)
    stored.call_stack = recorder()->call_stacks().capture().index;
  end(Ending::failed);
}

void Engine::fail_if_stuck(const Thread* bystander) {
  bool spins = false;
  for (const Thread* thread : run_.threads.live()) {
    if (thread == bystander) continue;
    const bool circles = LoopProver::circles(*thread);
    if (!circles && (run_.enabled(thread->index) || thread->wait.deadline != kNever)) return;
    spins |= circles;
  }
  this_thread = nullptr;
  if (recording_.is_active()) recording_.note_pending(*run_.current);
  Failure hang =
      describe_hang(run_, spins ? FailureKind::livelock : FailureKind::deadlock, recorder());
  if (bystander != nullptr)
    std::erase_if(hang.waiters,
                  [&](const Waiter& waiter) { return waiter.thread == bystander->index; });
  end_in_hang(std::move(hang), false);
}

void Engine::keep_first_failure() {
  if (outcome_.run.failure) end(Ending::failed);
}

void Engine::step_to_exit(Thread& self) {
  if (run_.threads.is_alone()) return;
  self.scopes.leave_all(Scope::quiet);
  step(self, EventKind::exit, nullptr, {});
  emit(self);
}

void Engine::misuse(Fault fault) { fail({.kind = FailureKind::misuse, .diagnosis = {fault}}); }

void Engine::give_up(Ending ending, std::string problem) {
  outcome_.problem = std::move(problem);
  // The driver puts the line of this call stack before the problem.
  if (recording_.is_active())
    outcome_.run.failure = {.thread = run_.current->index,
                            .call_stack = recorder()->call_stacks().capture().index};
  end(ending);
}

void Engine::give_up(Ending ending, Diagnosis diagnosis) {
  outcome_.diagnosis = diagnosis;
  give_up(ending, std::string());
}

void Engine::report_bad_access(const void* address, std::size_t size) {
  fail(run_.heap.describe_bad_access(address, size));
}

void Engine::report_dead_frame() {
  fail({.kind = FailureKind::memory, .diagnosis = {Fault::use_after_return}});
}

void Engine::report_stack_overflow() {
  // A handler on an alternate stack may be waiting for the fault.
  if (run_.current->signal_stack.high != 0)
    *reinterpret_cast<volatile char*>(run_.current->stack.low - 1) = 0;
  fail({.kind = FailureKind::crash, .diagnosis = {Fault::stack_overflow}});
}

void Engine::report_hang(FailureKind kind, bool is_presumed) {
  if (recording_.is_active() && !recording_.is_on()) recording_.note_pending(*run_.current);
  end_in_hang(describe_hang(run_, kind, recorder()), is_presumed);
}

void Engine::report_endless_run() {
  if (recording_.is_active() && !recording_.is_on()) recording_.note_pending(*run_.current);
  end_in_hang(describe_endless_run(run_, *due_.doubted_since, recorder()), true);
}

void Engine::note_idle_jump() {
  if (!blocked_calls_.note_idle_jump(run_)) return;
  if (recording_.is_active() && !recording_.is_on()) recording_.note_pending(*run_.current);
  end_in_hang(BlockedCallPolicy::describe(run_, recorder()), true);
}

void Engine::end_in_hang(Failure hang, bool is_presumed) {
  hang.is_presumed = is_presumed;
  if (wants_signature_) outcome_.signature = signature_of(hang, run_, resolver_);
  outcome_.run.failure = std::move(hang);
  end(Ending::failed);
}

void Engine::stop() {
  this_thread = nullptr;
  if (recording_.locate_all_threads())
    outcome_.run.failure = describe_stopped_run(run_, recorder());
  end(Ending::stopped);
}

void Engine::end(Ending ending) {
  cpu::traps_system_calls = 0;
  if (recording_.is_active()) {
    recorder()->close();
    recorder()->observer().on_end();
  }
  outcome_.ending = ending;
  home_.resume();
  __builtin_unreachable();
}

}  // namespace stressmin
