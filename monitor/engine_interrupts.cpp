// This file has the way in which a signal or a cancellation reaches a thread.
//
// A thread that is not running has announced its next operation. An interrupt puts that aside, and
// makes the thread enabled with a `signal` in its place. So how far the thread has come when the
// signal arrives, and when its handler runs, are ordinary decisions of the scheduler.

#include <algorithm>
#include <cstdint>
#include <list>
#include <utility>

#include "monitor/engine.hpp"

namespace stressmin {

/// What a thread was about to do when it was interrupted.
struct SuspendedWait {
  Operation operation;
  Caller caller;
  WaitState wait;
  const WaitCondition* wait_condition = nullptr;
  const void* queue = nullptr;  // if it was asleep
  bool was_blocked = false;

  /// This takes the thread's place in the queue, so that no wake-up is lost during the handler.
  Thread stand_in;
};

namespace {

/// A handler may leave by longjmp, so these cannot be on the thread's stack.
constinit RunLocal<std::list<SuspendedWait>> suspended_waits;

}  // namespace

void Engine::interrupt(Thread& thread, EventKind kind, const void* object) {
  // A thread looks for signals by itself when it starts, and has no use for them as it ends.
  const EventKind next = thread.operation.kind;
  if (thread.suspended != nullptr || thread.finished() || next == EventKind::start ||
      next == EventKind::finish || next == EventKind::exit)
    return;
  SuspendedWait& suspended = suspended_waits->emplace_front();
  suspended.operation = thread.operation;
  suspended.caller = thread.caller;
  suspended.wait = thread.wait;
  suspended.was_blocked = !ReadySet::is_enabled(thread);
  if (const WaitQueue* queue = thread.wait.queue) {
    suspended.wait_condition = queue->wait_condition;
    if (queue->wait_condition == nullptr) suspended.queue = queue->address;
  }
  if (suspended.queue != nullptr) {
    Thread& stand_in = suspended.stand_in;
    stand_in.index = thread.index;
    stand_in.key = thread.key;
    stand_in.turn = thread.turn;
    stand_in.wait.futex_mask = thread.wait.futex_mask;
    run_.ready.add_asleep(stand_in, suspended.queue);
  }
  run_.end_wait(thread, WaitResult::ready);
  thread.wait.condition_after_wake = nullptr;
  thread.wait.ends_on = kNoInterrupt;
  thread.operation.kind = kind;
  thread.operation.address = reinterpret_cast<std::uintptr_t>(object);
  thread.operation.size = 0;
  thread.suspended = &suspended;
  run_.loops.spin.progress(thread);
}

void Engine::take_interrupts(Thread& self) {
  // A thread that is interrupted again and again in one wait must not go ever deeper.
  if (self.resumes_wait) return;
  while (SuspendedWait* suspended = std::exchange(self.suspended, nullptr)) {
    note_unblocked(self);
    const Interrupts happened = surroundings_->handle_interrupts(self, true);
    self.resumes_wait = true;
    resume_wait(self, *suspended, happened);
    self.resumes_wait = false;
    suspended_waits->erase(
        std::find_if(suspended_waits->begin(), suspended_waits->end(),
                     [&](const SuspendedWait& each) { return &each == suspended; }));
  }
}

void Engine::resume_wait(Thread& self, SuspendedWait& suspended, Interrupts happened) {
  const WaitState& wait = suspended.wait;
  const bool was_woken = suspended.queue != nullptr && suspended.stand_in.wait.queue == nullptr;
  run_.ready.remove(suspended.stand_in);
  const bool is_blocked = suspended.was_blocked && !was_woken;
  const WaitCondition* wait_condition =
      was_woken ? wait.condition_after_wake : suspended.wait_condition;

  // A condition's waiter that has been notified only waits for its mutex, and nothing ends that.
  const bool can_end =
      wait.condition_after_wake == nullptr
          ? is_blocked || ((happened & kByCancel) != 0 && wait_condition != nullptr)
          : is_blocked && suspended.queue != nullptr;
  const bool ends = can_end && (happened & wait.ends_on) != 0;
  const Operation& operation = suspended.operation;
  begin(self, ends ? EventKind::wake : operation.kind,
        reinterpret_cast<const void*>(operation.address), suspended.caller,
        {operation.size, operation.order});
  announce(self);
  self.wait.result = ends ? WaitResult::interrupted : wait.result;
  if (ends) return decide(self, nullptr, kNever);

  self.wait.ends_on = wait.ends_on;
  self.wait.condition_after_wake = wait.condition_after_wake;
  self.wait.futex_mask = wait.futex_mask;
  self.wait.awaited = wait.awaited;
  const Instant deadline = was_woken ? kNever : wait.deadline;
  if (wait_condition != nullptr ? wait_condition->is_open() : !is_blocked)
    return decide(self, wait_condition, deadline);
  if (wait_condition != nullptr) {
    run_.ready.add_at_condition(self, *wait_condition);
  } else if (suspended.queue != nullptr) {
    run_.ready.add_asleep(self, suspended.queue);
  }
  run_.clock.arm(self, deadline);
  decide_while_blocked(self);
}

/// A signal from another process finds the running thread in the middle of announcing a step.
void Engine::take_signals_in_step(Thread& self) {
  const Operation operation = self.operation;
  const bool can_be_put_off = accesses_memory(operation.kind) ||
                              operation.kind == EventKind::yield ||
                              operation.kind == EventKind::clock;
  if (!can_be_put_off || !run_.current_can_continue || !surroundings_->has_signal_for(self)) return;
  const Caller caller = self.caller;
  const Visibility visibility = self.visibility;
  surroundings_->handle_interrupts(self, false);
  begin(self, operation.kind, reinterpret_cast<const void*>(operation.address), caller,
        {operation.size, operation.order});
  if (visibility == Visibility::step) announce(self);
  self.visibility = visibility;
}

}  // namespace stressmin
