#include "monitor/kernel/processes/ending.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <algorithm>
#include <chrono>
#include <csignal>
#include <optional>
#include <span>
#include <string>

#include "monitor/engine/lifecycle.hpp"
#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/pass_or_fail.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/waiting.hpp"
#include "trace/names.hpp"

namespace stressmin::kernel {
namespace {

using namespace std::chrono_literals;

/// The children that are left when the first process ends may go on for so much virtual time, and
/// for so many turns.
constexpr auto kTimeOfOrphans = 10s;
constexpr int kTurnsOfOrphans = 1000;

struct WayToEnd {
  std::optional<int> status;
  std::optional<int> signal;
};

constinit RunLocal<WayToEnd> way_to_end;

std::span<const Process> children() {
  return std::span(process_table->processes).first(process_table->used).subspan(1);
}

bool has_controlled_children() {
  return std::ranges::any_of(children(), [](const Process& process) {
    return process.state == Process::State::controlled;
  });
}

void let_orphans_finish() {
  if (is_child() || process_table->used <= 1) return;
  const Instant end = engine->clock().after(kTimeOfOrphans);
  process_table->has_first_ended = true;
  close_all_descriptors();
  // The process has ended for its children, so what they send to it must not reach it.
  for (int signal = 1; signal <= kHighestSignal; ++signal)
    set_action(engine->current(), signal, {SIG_IGN});
  for (int turn = 0; turn < kTurnsOfOrphans && has_controlled_children(); ++turn) {
    give_turn();
    Instant next = kNever;
    bool can_run = false;
    for (const Process& process : children()) {
      if (process.state != Process::State::controlled) continue;
      next = std::min(next, process.deadline);
      can_run |= process.is_busy;
    }
    if (can_run) continue;
    if (next > end) break;
    engine->state().clock.catch_up_with(next);
  }
  if (has_controlled_children()) engine->status().raise(Notice::unfinished_child);
}

}  // namespace

void end_with_status(Thread& self, int status, CallStackIndex call_stack) {
  status &= 0xff;
  lifecycle::step_to_exit(self);
  if (is_child()) way_to_end->status = status;
  std::optional<Failure> failure = !is_child()   ? judge_exit(status)
                                   : status == 0 ? std::nullopt
                                                 : std::optional(failure_by_status(status));
  if (!failure) {
    let_orphans_finish();
    engine->endings().pass();
  }
  failure->call_stack = call_stack;
  engine->endings().fail(std::move(*failure));
}

Failure failure_by_signal(int signal) {
  constexpr SignalSet kFaults = bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGFPE) | bit_of(SIGILL) |
                                bit_of(SIGABRT) | bit_of(SIGTRAP) | bit_of(SIGPIPE) |
                                bit_of(SIGSYS);
  const std::string name = signal_name(signal);
  return {.kind = FailureKind::crash,
          .variety = name,
          .message = (kFaults & bit_of(signal)) != 0 ? name + " (" + ::sigdescr_np(signal) + ")"
                                                     : "killed by " + name};
}

void end_by_signal(int signal) {
  note_fatal_signal(signal);
  engine->endings().fail(failure_by_signal(signal));
}

void note_fatal_signal(int signal) { way_to_end->signal = signal; }

bool was_ended_by_signal() { return way_to_end->signal.has_value(); }

void end_child() {
  leave_as(Process::State::ending);
  if (!way_to_end->status) {
    const int signal = way_to_end->signal.value_or(SIGABRT);
    const SignalAction by_default;
    const rlimit no_core{};
    native(SYS_setrlimit, RLIMIT_CORE, &no_core);
    native(SYS_rt_sigaction, signal, &by_default, nullptr, sizeof(SignalSet));
    native(SYS_kill, process_id, signal);
  }
  native(SYS_exit_group, way_to_end->status.value_or(2));
  __builtin_unreachable();
}

long sys_exit_group(SystemCall& call) { end_with_status(call.self, call.get<int>(0), kNone); }

long sys_exit(SystemCall& call) { lifecycle::finish(call.self); }

}  // namespace stressmin::kernel
