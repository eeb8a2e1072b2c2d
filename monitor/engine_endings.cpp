// The ways in which a run ends.

#include <algorithm>

#include "monitor/engine.hpp"

namespace stressmin {

void Engine::pass() { end(Ending::passed); }

void Engine::fail(Failure failure) {
  this_thread = nullptr;
  failure.thread = current_->index;
  // Stored first: if the stack is too damaged to be read, the fault handler ends the run with it.
  outcome_.run.failure = std::move(failure);
  outcome_.signature = hash_text(outcome_.run.failure->variety);
  if (wants_signature_) outcome_.signature = signature_of(*outcome_.run.failure);
  if (narrator_ && outcome_.run.failure->place == kNone) {
    outcome_.run.failure->place = narrator_->places().capture().index;
  }
  end(Ending::failed);
}

void Engine::keep_first_failure() {
  if (outcome_.run.failure) end(Ending::failed);
}

void Engine::step_to_exit(Thread& self) {
  if (is_alone()) return;
  self.quiet = 0;
  step(self, EventKind::exit, nullptr, {});
  emit(self);
}

void Engine::misuse(const char* message) {
  fail({.kind = FailureKind::misuse, .variety = message, .message = message});
}

void Engine::give_up(Ending ending, std::string problem) {
  outcome_.problem = std::move(problem);
  // The driver turns this into a place for the message.
  if (narrator_) {
    outcome_.run.failure = {.thread = current_->index,
                            .place = narrator_->places().capture().index};
  }
  end(ending);
}

void Engine::report_bad_access(const void* address, std::size_t size) {
  fail(heap_.describe_bad_access(address, size));
}

void Engine::report_stack_overflow() {
  fail({.kind = FailureKind::crash, .variety = "stack overflow", .message = "stack overflow"});
}

void Engine::report_hang(FailureKind kind, bool is_presumed) {
  if (narrator_ && !narrates_) narrate_pending(*current_);
  outcome_.run.failure = describe_hang(kind);
  outcome_.run.failure->is_presumed = is_presumed;
  if (wants_signature_) outcome_.signature = signature_of(*outcome_.run.failure);
  end(Ending::failed);
}

Failure Engine::describe_hang(FailureKind kind) {
  Failure failure{.kind = kind};
  for (const Thread* thread : live_) {
    const bool spins = kind == FailureKind::livelock && spinning(thread->index) &&
                       thread->operation.kind != EventKind::join;
    failure.waiters.push_back({.thread = thread->index,
                               .operation = thread->operation.kind,
                               .address = thread->operation.address,
                               .place = thread->place,
                               .holder = spins ? kNone : blocker(thread->index),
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
    const std::uint32_t slot = Slots::slot_with_stack_at(failure.waiters.back().address);
    if (narrator_ && slot < occupants_.size() && occupants_[slot] != nullptr) {
      narrator_->add_frame(*occupants_[slot], failure.waiters.back().address);
    }
  }
  std::ranges::sort(failure.waiters, {}, &Waiter::thread);
  // To spin for each other's locks is how a deadlock looks with spin locks.
  for (const Waiter* waiter : wait_cycle(failure)) {
    if (threads_[waiter->thread]->contest.gate != nullptr) failure.kind = FailureKind::deadlock;
  }
  return failure;
}

void Engine::expect_blocking(bool expects) {
  constexpr std::uint64_t kImpatience = 16;
  expects_blocking_ = expects;
  spin_.set_stall_limit(plan_->limits.stall / (expects ? kImpatience : 1));
}

void Engine::count_idle_jump() {
  if (std::exchange(calls_at_last_jump_, totals_.calls) != totals_.calls) idle_jumps_ = 0;
  if (++idle_jumps_ <= plan_->limits.idle_jumps()) return;
  if (narrator_ && !narrates_) narrate_pending(*current_);
  Failure stuck = describe_hang(FailureKind::deadlock);
  std::erase_if(stuck.waiters, [&](const Waiter& waiter) {
    return waiter.thread != kMainThread && threads_[waiter.thread]->call.depth == 0;
  });
  stuck.is_presumed = true;
  outcome_.run.failure = std::move(stuck);
  if (wants_signature_) outcome_.signature = signature_of(*outcome_.run.failure);
  end(Ending::failed);
}

void Engine::stop() {
  this_thread = nullptr;
  if (!narrator_ && late_observer_ == nullptr) end(Ending::stopped);
  locate_all_threads();
  Failure scene = describe_hang(FailureKind::deadlock);
  for (Waiter& waiter : scene.waiters) {
    // Here it stands for a thread that is not blocked.
    waiter.spinning =
        waiter.thread == current_->index || enabled(waiter.thread) || has_deadline(waiter.thread);
  }
  outcome_.run.failure = std::move(scene);
  end(Ending::stopped);
}

void Engine::end(Ending ending) {
  if (narrator_) {
    narrator_->close();
    narrator_->observer().on_end();
  }
  outcome_.ending = ending;
  home_.resume();
  __builtin_unreachable();
}

}  // namespace stressmin
