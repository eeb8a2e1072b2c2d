#include "monitor/engine/endings.hpp"

#include <utility>

#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/hang.hpp"
#include "monitor/engine/signature.hpp"

namespace stressmin {

void Endings::begin_run(bool wants_signature) {
  wants_signature_ = wants_signature;
  blocked_calls_ = {};
  outcome_.diagnosis = {};
  outcome_.problem.clear();
  outcome_.run.failure.reset();
}

void Endings::fail(Failure failure) {
  this_thread = nullptr;
  failure.thread = run_.current->index;
  // The failure is stored first. If the stack is too damaged to be read, the fault handler ends the
  // run with it.
  Failure& stored = outcome_.run.failure.emplace(std::move(failure));
  outcome_.signature = variety_signature(stored);
  if (wants_signature_) outcome_.signature = signature_of(stored, run_, resolver_);
  if (recording_.is_active() && stored.call_stack == kNone)
    stored.call_stack = recording_.recorder()->call_stacks().capture().index;
  end(Ending::failed);
}

void Endings::fail_if_stuck(const Thread* bystander) {
  bool spins = false;
  for (const Thread* thread : run_.threads.live()) {
    if (thread == bystander) continue;
    const bool circles = thread->loop.circles();
    if (!circles && (run_.enabled(thread->index) || thread->wait.deadline != kNever)) return;
    spins |= circles;
  }
  this_thread = nullptr;
  if (recording_.is_active()) recording_.note_pending(*run_.current);
  Failure hang = describe_hang(run_, spins ? FailureKind::livelock : FailureKind::deadlock,
                               recording_.recorder());
  if (bystander != nullptr)
    std::erase_if(hang.waiters,
                  [&](const Waiter& waiter) { return waiter.thread == bystander->index; });
  end_in_hang(std::move(hang), false);
}

void Endings::keep_first_failure() {
  if (outcome_.run.failure) end(Ending::failed);
}

void Endings::misuse(Fault fault) { fail({.kind = FailureKind::misuse, .diagnosis = {fault}}); }

void Endings::give_up(Ending ending, std::string problem) {
  outcome_.problem = std::move(problem);
  // The driver puts the line of this call stack before the problem.
  if (recording_.is_active())
    outcome_.run.failure = {.thread = run_.current->index,
                            .call_stack = recording_.recorder()->call_stacks().capture().index};
  end(ending);
}

void Endings::give_up(Ending ending, Diagnosis diagnosis) {
  outcome_.diagnosis = diagnosis;
  give_up(ending, std::string());
}

void Endings::report_bad_access(const void* address, std::size_t size) {
  fail(run_.heap.describe_bad_access(address, size));
}

void Endings::report_dead_frame() {
  fail({.kind = FailureKind::memory, .diagnosis = {Fault::use_after_return}});
}

void Endings::report_stack_overflow() {
  // A handler on an alternate stack may be waiting for the fault.
  if (run_.current->signal_stack.high != 0)
    *reinterpret_cast<volatile char*>(run_.current->stack.low - 1) = 0;
  fail({.kind = FailureKind::crash, .diagnosis = {Fault::stack_overflow}});
}

void Endings::report_hang(FailureKind kind, bool is_presumed) {
  if (recording_.is_active() && !recording_.is_on()) recording_.note_pending(*run_.current);
  end_in_hang(describe_hang(run_, kind, recording_.recorder()), is_presumed);
}

void Endings::report_endless_run() {
  if (recording_.is_active() && !recording_.is_on()) recording_.note_pending(*run_.current);
  end_in_hang(describe_endless_run(run_, *run_.due.overlong_since, recording_.recorder()), true);
}

void Endings::note_idle_jump() {
  if (!blocked_calls_.note_idle_jump(run_)) return;
  if (recording_.is_active() && !recording_.is_on()) recording_.note_pending(*run_.current);
  end_in_hang(BlockedCallPolicy::describe(run_, recording_.recorder()), true);
}

void Endings::end_in_hang(Failure hang, bool is_presumed) {
  hang.is_presumed = is_presumed;
  if (wants_signature_) outcome_.signature = signature_of(hang, run_, resolver_);
  outcome_.run.failure = std::move(hang);
  end(Ending::failed);
}

void Endings::stop() {
  this_thread = nullptr;
  if (recording_.locate_all_threads())
    outcome_.run.failure = describe_stopped_run(run_, recording_.recorder());
  end(Ending::stopped);
}

void Endings::end(Ending ending) {
  cpu::traps_system_calls = 0;
  if (recording_.is_active()) {
    recording_.recorder()->close();
    recording_.recorder()->event_sink().on_end();
  }
  outcome_.ending = ending;
  home_.resume();
  __builtin_unreachable();
}

}  // namespace stressmin
