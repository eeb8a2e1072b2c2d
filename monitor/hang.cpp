#include "monitor/hang.hpp"

#include <algorithm>

namespace stressmin {

Failure describe_hang(const RunState& run, FailureKind kind, Narrator* narrator) {
  Failure failure{.kind = kind};
  for (const Thread* thread : run.threads.live()) {
    const bool spins = kind == FailureKind::livelock && run.spinning(thread->index) &&
                       thread->operation.kind != EventKind::join;
    failure.waiters.push_back({.thread = thread->index,
                               .operation = thread->operation.kind,
                               .address = thread->operation.address,
                               .place = thread->place,
                               .holder = spins ? kNone : run.blocker(thread->index),
                               .spinning = spins});
    // A thread that has not been woken is still at its wait, whatever it will do next.
    const WaitQueue* queue = thread->wait.queue;
    if (queue != nullptr && queue->gate == nullptr && thread->operation.kind != EventKind::poll) {
      failure.waiters.back().operation = EventKind::wait;
      failure.waiters.back().address = reinterpret_cast<std::uintptr_t>(queue->address);
    }
    if (const Contest& contest = thread->contest; contest.gate != nullptr) {
      failure.waiters.back() = {thread->index, EventKind::lock, contest.address, contest.place,
                                contest.gate->holder()};
    }
    const std::uint64_t address = failure.waiters.back().address;
    const Thread* owner = run.threads.owner_of_stack(address);
    if (narrator != nullptr && owner != nullptr) narrator->add_frame(*owner, address);
  }
  std::ranges::sort(failure.waiters, {}, &Waiter::thread);
  // To spin for each other's locks is how a deadlock looks with spin locks.
  for (const Waiter* waiter : wait_cycle(failure)) {
    if (run.threads[waiter->thread].contest.gate != nullptr) failure.kind = FailureKind::deadlock;
  }
  return failure;
}

Failure describe_stopped_run(const RunState& run, Narrator* narrator) {
  Failure where = describe_hang(run, FailureKind::deadlock, narrator);
  for (Waiter& waiter : where.waiters)
    waiter.spinning = waiter.thread == run.running() || run.enabled(waiter.thread) ||
                      run.has_deadline(waiter.thread);
  return where;
}

}  // namespace stressmin
