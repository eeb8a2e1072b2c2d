#include "monitor/engine/hang.hpp"

#include <algorithm>

namespace stressmin {

Failure describe_hang(const RunState& run, FailureKind kind, EventRecorder* recorder) {
  Failure failure{.kind = kind};
  for (const Thread* thread : run.threads.live()) {
    const bool spins = kind == FailureKind::livelock && run.spinning(thread->index) &&
                       thread->operation.kind != EventKind::join;
    failure.waiters.push_back({.thread = thread->index,
                               .operation = thread->operation.kind,
                               .address = thread->operation.address,
                               .call_stack = thread->call_stack,
                               .holder = spins ? kNone : run.blocker(thread->index),
                               .spinning = spins});
    // A thread that has not been woken is still at its wait, whatever it will do next.
    const WaitQueue* queue = thread->wait.queue;
    if (queue != nullptr && queue->wait_condition == nullptr &&
        !is_system_call(thread->operation.kind)) {
      failure.waiters.back().operation = EventKind::wait;
      failure.waiters.back().address = reinterpret_cast<std::uintptr_t>(queue->address);
    }
    if (const OwnLockWait& own_lock_wait = thread->own_lock_wait;
        own_lock_wait.wait_condition != nullptr) {
      failure.waiters.back() = {thread->index, EventKind::lock, own_lock_wait.address,
                                own_lock_wait.call_stack, own_lock_wait.wait_condition->holder()};
    }
    const std::uint64_t address = failure.waiters.back().address;
    const Thread* owner = run.threads.owner_of_stack(address);
    if (recorder != nullptr && owner != nullptr) recorder->add_frame(*owner, address);
  }
  std::ranges::sort(failure.waiters, {}, &Waiter::thread);
  // To spin for each other's locks is how a deadlock looks with spin locks.
  for (const Waiter* waiter : wait_cycle(failure)) {
    if (run.threads[waiter->thread].own_lock_wait.wait_condition != nullptr)
      failure.kind = FailureKind::deadlock;
  }
  return failure;
}

Failure describe_endless_run(const RunState& run, std::uint64_t since, EventRecorder* recorder) {
  Failure failure = describe_hang(run, FailureKind::deadlock, recorder);
  failure.kind = FailureKind::livelock;
  failure.variety = kEndlessRun;
  for (Waiter& waiter : failure.waiters) {
    waiter.spinning =
        waiter.operation != EventKind::join &&
        (waiter.thread == run.running() || run.threads[waiter.thread].turn.left_at > since ||
         run.enabled(waiter.thread) || run.has_deadline(waiter.thread));
    if (waiter.spinning) waiter.holder = kNone;
  }
  return failure;
}

Failure describe_stopped_run(const RunState& run, EventRecorder* recorder) {
  Failure where = describe_hang(run, FailureKind::deadlock, recorder);
  for (Waiter& waiter : where.waiters)
    waiter.spinning = waiter.thread == run.running() || run.enabled(waiter.thread) ||
                      run.has_deadline(waiter.thread);
  return where;
}

}  // namespace stressmin
