#include "monitor/engine/interrupts.hpp"

#include <algorithm>
#include <cstdint>
#include <list>
#include <utility>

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

void Interrupts::raise(Thread& thread, EventKind kind, const void* object) {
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
  run_.loops.note_progress(thread);
}

Interrupts::Resumption Interrupts::handle(Thread& self) {
  SuspendedWait& suspended = *std::exchange(self.suspended, nullptr);
  const InterruptSet happened = run_.process_model->handle_interrupts(self, true);
  const Resumption next = resume(self, suspended, happened);
  suspended_waits->erase(std::ranges::find_if(
      *suspended_waits, [&](const SuspendedWait& each) { return &each == &suspended; }));
  return next;
}

Interrupts::Resumption Interrupts::resume(Thread& self, SuspendedWait& suspended,
                                          InterruptSet happened) {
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
  Resumption next{suspended.operation, suspended.caller};
  if (can_end && (happened & wait.ends_on) != 0) {
    next.operation.kind = EventKind::wake;
    self.wait.result = WaitResult::interrupted;
    return next;
  }

  self.wait.result = wait.result;
  self.wait.ends_on = wait.ends_on;
  self.wait.condition_after_wake = wait.condition_after_wake;
  self.wait.futex_mask = wait.futex_mask;
  self.wait.awaited = wait.awaited;
  next.is_blocked = wait_condition != nullptr ? !wait_condition->is_open() : is_blocked;
  next.wait_condition = wait_condition;
  next.queue = suspended.queue;
  next.deadline = was_woken ? kNever : wait.deadline;
  return next;
}

}  // namespace stressmin
