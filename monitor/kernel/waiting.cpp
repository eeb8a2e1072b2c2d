#include "monitor/kernel/waiting.hpp"

#include <sys/syscall.h>
#include <algorithm>
#include <cerrno>
#include <functional>
#include <map>
#include <utility>

#include "monitor/engine/cancellation.hpp"
#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/signals/delivery.hpp"

namespace stressmin::kernel {
namespace {

struct BlockedCall {
  Readiness readiness;
  long number;
};

/// Its address is also where the waiters sleep.
constinit RunLocal<std::map<ThreadIndex, BlockedCall>> blocked_calls;

class KernelModel final : public ProcessModel {
 public:
  void await(Instant deadline) override { await_turn(deadline, false); }
  bool await_change() override { return await_turn(kNever, true); }
  void review() override { share_processor(); }
  bool has_signal_for(const Thread& thread) override { return kernel::has_signal_for(thread); }

  InterruptSet handle_interrupts(Thread& self, bool is_in_step) override {
    // A handler may make calls of its own, and need not return.
    auto suspended = blocked_calls->extract(self.index);
    const bool is_signal = is_in_step && self.operation.kind == EventKind::signal;
    if (is_in_step && !is_signal) engine->emit(self);
    const bool has_handled = deliver_signals(self, self.caller, is_signal);
    if (suspended) {
      blocked_calls->insert(std::move(suspended));
      wake_ready_waiters();
    }
    return static_cast<InterruptSet>((has_handled ? kBySignal : 0) |
                                     (is_cancel_due(self) ? kByCancel : 0));
  }
};

constinit KernelModel model;

void end_wait(const Thread& self) {
  if (blocked_calls.exists() && blocked_calls->erase(self.index) != 0) close_unused_orphans();
  wake_ready_waiters();
}

}  // namespace

long retry(SystemCall& call, Wait& wait, const std::function<long()>& attempt,
           const std::function<Readiness()>& readiness) {
  Thread& self = call.self;
  const void* object = wait.object.address();
  engine->step(self, wait.kind, object, call.caller);
  const SignalSet usual_mask = self.inherited.blocked_signals;
  const auto finish = [&](long result) {
    if (wait.mask != nullptr) self.inherited.blocked_signals = usual_mask;
    return result;
  };
  for (;;) {
    if (wait.mask != nullptr) self.inherited.blocked_signals = blockable(*wait.mask);
    const bool is_cancelled = call.is_cancellation_point && is_cancel_due(self);
    const long result = emit_result(self, is_cancelled ? -ECANCELED : attempt());
    if (!is_cancelled && (result != -EAGAIN || wait.deadline <= engine->clock().now())) {
      end_wait(self);
      return finish(result);
    }

    WaitResult woken = WaitResult::interrupted;
    self.restarts_call = true;
    bool has_handled = false;
    if (!is_cancelled && !has_signal_for(self)) {
      enter_process_model();
      BlockedCall blocked{readiness(), call.number};
      const Instant deadline = std::min(wait.deadline, blocked.readiness.wake_at);
      blocked_calls->insert_or_assign(self.index, std::move(blocked));
      woken = engine->sleep(self, wait.kind, object, call.caller, &blocked_calls, deadline,
                            call.is_cancellation_point ? kByEither : kBySignal);
      if (woken == WaitResult::ready) continue;
      engine->emit(self);
      has_handled = woken == WaitResult::interrupted;
    }
    if (woken == WaitResult::interrupted) {
      end_wait(self);
      if (call.is_cancellation_point) cancellation_point(self, call.caller);
      has_handled |= deliver_signals(self, call.caller);
      if (has_handled && !(wait.restarts && self.restarts_call)) return finish(-EINTR);
    }
    // A signal that came before the next attempt would be handled without ending the wait.
    finish(0);
    engine->step(self, wait.kind, object, call.caller);
  }
}

void wake_ready_waiters() {
  for (std::size_t i = engine->waiters(&blocked_calls).size(); i-- > 0;) {
    Thread& waiter = *engine->waiters(&blocked_calls)[i];
    const auto blocked = blocked_calls->find(waiter.index);
    if (blocked != blocked_calls->end() && blocked->second.readiness.is_ready())
      engine->wake(waiter);
  }
}

bool is_in_use(const void* description) {
  return blocked_calls.exists() &&
         std::any_of(blocked_calls->begin(), blocked_calls->end(), [&](const auto& blocked) {
           return std::ranges::count(blocked.second.readiness.uses, description) > 0;
         });
}

Expectations expectations() {
  Expectations all;
  for (const Thread* waiter : engine->waiters(&blocked_calls)) {
    const auto blocked = blocked_calls->find(waiter->index);
    if (blocked == blocked_calls->end()) continue;
    // A wait for a child says most about the process, and one for the outside next.
    const bool awaits_child = all.call == SYS_wait4 || all.call == SYS_waitid;
    if (!all.outside && !awaits_child) all.call = blocked->second.number;
    all.others = true;
    all.outside |= blocked->second.readiness.is_outside;
  }
  return all;
}

void enter_process_model() { engine->state().process_model = &model; }

void forget_waiters() {
  blocked_calls->clear();
  close_unused_orphans();
}

}  // namespace stressmin::kernel
