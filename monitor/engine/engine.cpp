// This file has the path that every event takes.

#include "monitor/engine/engine.hpp"

#include <algorithm>

#include "monitor/engine/context/cpu.hpp"

namespace stressmin {
namespace {

/// A quiet block that tries the same thing this often is waiting for a thread that was preempted.
constexpr std::uint32_t kMostQuietRepeats = 10'000;

constexpr bool can_poll(EventKind kind) {
  return kind == EventKind::atomic_load || kind == EventKind::atomic_update ||
         kind == EventKind::try_lock || kind == EventKind::yield;
}

}  // namespace

void Engine::step(Thread& self, EventKind kind, const void* object, Caller caller,
                  AccessMode mode) {
  if (self.scopes.hide_from(kEngine)) return;
  const bool quiet = self.scopes.hide_from(kScheduler) && stays_quiet(self, kind, object);
  begin(self, kind, object, caller, mode);
  if (quiet) return pass_silently(self);
  announce(self);
  decide(self, nullptr, kNever);
}

void Engine::step_unless_alone(Thread& self, EventKind kind, const void* object, Caller caller,
                               AccessMode mode) {
  if (!run_.threads.is_alone() || self.scopes.hide_from(kEngine)) {
    step(self, kind, object, caller, mode);
  } else {
    begin(self, kind, object, caller, mode);
    pass_silently(self);
    if (run_.loops.needs_examining(self) && !self.scopes.hide_from(kScheduler)) examine_loops(self);
  }
  if (kind == EventKind::atomic_update && (self.loop_analyses != 0 || has_listeners_))
      [[unlikely]] {
    self.spin.overwritten = cpu::peek(self.operation.address / 8 * 8, 8);
  }
}

WaitResult Engine::await(Thread& self, EventKind kind, const void* object, Caller caller,
                         const WaitCondition& wait_condition, Instant deadline,
                         InterruptSet ends_on) {
  const bool is_open = wait_condition.is_open();
  if (self.scopes.hide_from(kEngine) && is_open) return WaitResult::ready;
  const bool quiet =
      self.scopes.hide_from(kScheduler) && is_open && stays_quiet(self, kind, object);
  begin(self, kind, object, caller);
  if (quiet) {
    pass_silently(self);
    return WaitResult::ready;
  }
  self.operation.awaits = kAwaitsObject | (deadline != kNever ? kAwaitsDeadline : 0);
  announce(self);
  self.wait.ends_on = ends_on;
  if (is_open) {
    decide(self, &wait_condition, deadline);
  } else {
    block(self, &wait_condition, nullptr, deadline);
  }
  self.wait.ends_on = kNoInterrupt;
  return std::exchange(self.wait.result, WaitResult::ready);
}

WaitResult Engine::sleep(Thread& self, EventKind kind, const void* object, Caller caller,
                         const void* queue, Instant deadline, InterruptSet ends_on) {
  begin(self, kind, object, caller);
  self.operation.awaits = (queue != nullptr ? kAwaitsWake : 0) |
                          (self.wait.condition_after_wake != nullptr ? kAwaitsObject : 0) |
                          (deadline != kNever ? kAwaitsDeadline : 0);
  announce(self);
  self.wait.passed_over = 0;
  self.wait.ends_on = ends_on;
  block(self, nullptr, queue, deadline);
  self.wait.condition_after_wake = nullptr;
  self.wait.awaited = kNone;
  self.wait.ends_on = kNoInterrupt;
  return std::exchange(self.wait.result, WaitResult::ready);
}

void Engine::emit(Thread& self, std::uint64_t value, std::size_t size, std::uint8_t flags) {
  if (self.scopes.hide_from(kEngine)) return;
  store_result(self, value, size, flags);
  if (run_.memory_model.is_on()) [[unlikely]] {
    weak_memory_.note_operation(self, value);
  }
  analyze(self, value, flags);
}

void Engine::emit_memory(Thread& self, std::uint64_t value, std::uint8_t flags) {
  const Operation& operation = self.operation;
  const bool has_value = operation.size <= sizeof value && operation.kind != EventKind::free;
  if (self.visibility == Visibility::step && is_atomic_access(operation.kind))
    self.atomic_value = value;
  emit(self, value, has_value ? operation.size : 0, flags);
}

void Engine::emit_access(Thread& self, bool changes_nothing) {
  if (self.scopes.hide_from(kEngine)) return;
  Operation& operation = self.operation;
  const bool is_word =
      operation.size <= sizeof(std::uint64_t) && (operation.size & (operation.size - 1)) == 0;
  store_result(self, 0, is_word ? operation.size : 0, 0);
  if (recording_.is_on() && !self.is_silent()) {
    if (!is_word) {
      recorder()->event().value = operation.size;
    } else if (operation.kind == EventKind::write) {
      recorder()->read_value_later();
    } else {
      recorder()->event().value = cpu::peek(operation.address, operation.size);
    }
  }
  if (changes_nothing) operation.size = 0;
  // It may be an atomic access of machine code, or a volatile one that stands for that.
  if (run_.memory_model.is_on() && operation.order != MemoryOrder::relaxed) [[unlikely]] {
    run_.memory_model.assume_all(self.index);
  }
  analyze(self, 0, 0);
}

[[gnu::always_inline]] inline void Engine::analyze(Thread& self, std::uint64_t value,
                                                   std::uint8_t flags) {
  if (analysis_.listener() == nullptr) [[likely]] {
    return;
  }
  if (const Failure* failure = analysis_.pass_on(self, value, flags, recorder()))
    endings_.fail(*failure);
  if (run_.plan->races_order_threads) weak_memory_.note_race(self);
}

[[gnu::always_inline]] inline void Engine::store_result(Thread& self, std::uint64_t value,
                                                        std::size_t size, std::uint8_t flags) {
  if (self.visibility != Visibility::quiet) {
    run_.loops.spin.note(self, value);
    if (self.loop_analyses != 0) [[unlikely]] {
      run_.loops.note_result(self, run_.totals.events, value, size, flags);
    }
  } else if (self.operation.kind == EventKind::atomic_update &&
             std::exchange(self.quiet_value, value) != value) {
    self.quiet_repeats = 0;
  }
  if (!recording_.is_on() || self.is_silent()) return;
  Event& event = recorder()->event();
  event.value = value;
  event.size = static_cast<std::uint8_t>(size);
  event.flags |= flags;
  if (self.operation.is_modelled) event.set(self.operation.lag, self.operation.order);
}

std::span<Thread* const> Engine::waiters(const void* queue) const {
  const WaitQueue* found = run_.ready.find(queue);
  return found == nullptr ? std::span<Thread* const>() : found->threads;
}

void Engine::wake(Thread& thread) {
  if (AnalysisListener* listener = analysis_.listener())
    listener->on_wake(run_.current->index, thread.index);
  run_.ready.remove(thread);
  if (thread.context == kNone) return;  // It stands in for a thread that is in a signal handler.
  run_.clock.disarm(thread);
  if (thread.wait.condition_after_wake == nullptr) return run_.ready.add_free(thread);
  run_.ready.add_at_condition(thread, *thread.wait.condition_after_wake);
}

std::size_t Engine::wake_all(const void* queue) {
  const std::size_t count = waiters(queue).size();
  for (std::size_t left = count; left > 0; --left) wake(*waiters(queue).back());
  return count;
}

ThreadIndex Engine::wake_one(const Thread& self, const void* queue, std::uint32_t mask) {
  candidates_.clear();
  for (Thread* waiter : waiters(queue)) {
    if (mask != UINT32_MAX && (waiter->wait.futex_mask & mask) == 0) continue;
    candidates_.push_back(waiter);
    if (waiter->turn.left_at < candidates_.front()->turn.left_at)
      std::swap(candidates_.front(), candidates_.back());
  }
  if (candidates_.empty()) return kNone;
  Thread* chosen = self.is_silent() || self.scopes.hide_from(kEngine)
                       ? candidates_.front()
                       : run_.loops.fairness.impose_waiter(candidates_);
  if (chosen == nullptr) chosen = &choose_among(self, candidates_);
  wake(*chosen);
  return chosen->index;
}

Thread& Engine::choose_among(const Thread& self, std::span<Thread* const> threads) {
  if (self.is_silent() || self.scopes.hide_from(kEngine)) return *threads.front();
  end_set_up();
  options_.clear();
  for (const Thread* thread : threads) options_.push_back(thread->index);
  const OpenChoice choice{OpenChoice::Kind::waiter, static_cast<std::uint32_t>(options_.size()),
                          options_};
  Thread* chosen = threads[run_.scheduler->choose(choice, run_)];
  // One step may wake several, so no choice among several can be left to the default.
  if (recording_.is_active() &&
      (chosen != threads.front() ||
       (self.operation.kind == EventKind::notify_all && options_.size() > 1)))
    recording_.note_choice(self, Choice::Kind::waiter, static_cast<std::uint64_t>(chosen->key));
  return *chosen;
}

bool Engine::is_spurious(const Thread& self, bool NondeterminismOptions::*option) {
  if (!(run_.plan->scenario.nondeterminism.*option) || self.is_silent() ||
      self.scopes.hide_from(kEngine))
    return false;
  end_set_up();
  const bool is_spurious = run_.scheduler->choose({OpenChoice::Kind::spurious, 2}, run_) == 1;
  if (is_spurious && recording_.is_active())
    recording_.note_choice(self, Choice::Kind::spurious, 1);
  return is_spurious;
}

std::uint32_t Engine::choose_pick(std::uint32_t seeded, std::uint32_t bound) {
  const std::uint32_t option = run_.scheduler->choose({OpenChoice::Kind::pick, bound}, run_);
  if (option == 0) return seeded;
  // A replay needs the pick to be listed, and outside the kept spans it would not be.
  if (recording_.is_active() && !recording_.is_on())
    endings_.give_up(Ending::limit, Diagnosis{Fault::too_long_for_exhaustive_search});
  return (seeded + option) % bound;
}

Instant Engine::read_clock(Thread& self, Caller caller) {
  step_unless_alone(self, EventKind::clock, nullptr, caller);
  self.spin.took_input = true;
  emit(self);
  return run_.clock.read();
}

[[gnu::always_inline]] inline void Engine::begin(Thread& self, EventKind kind, const void* object,
                                                 Caller caller, AccessMode mode) {
  if (recording_.is_on()) recorder()->close();
  self.yielded = self.operation.kind == EventKind::yield;
  self.operation = {
      .address = reinterpret_cast<std::uintptr_t>(object), .call = self.call.tag, .kind = kind};
  set_mode(self.operation, mode);
  self.caller = caller;
  status_.beat();
  if (kind != EventKind::read && kind != EventKind::atomic_load) write_hints.note(object);
  if (is_near_overflow(self, caller)) [[unlikely]] {
    endings_.report_stack_overflow();
  }
}

bool Engine::stays_quiet(Thread& self, EventKind kind, const void* object) {
  if (is_structural(kind)) return false;
  if (!can_poll(kind)) return true;
  if (kind != EventKind::yield && std::exchange(self.quiet_object, object) != object) {
    self.quiet_repeats = 0;
  }
  return ++self.quiet_repeats < kMostQuietRepeats;
}

[[gnu::always_inline]] inline void Engine::pass_silently(Thread& self) {
  self.visibility = self.scopes.hide_from(kScheduler) ? Visibility::quiet : Visibility::alone;
  if (++run_.silent_steps > run_.due.next_silent_review) [[unlikely]] {
    review_silence(self);
  }
}

[[gnu::always_inline]] inline void Engine::announce(Thread& self) {
  self.visibility = Visibility::step;
  // Where an unlock falls follows from where the lock did, so no strategy asks for its place.
  if (is_plain_access(self.operation.kind)
          ? locates_accesses_
          : locates_everything_ && self.operation.kind != EventKind::unlock) {
    self.operation.location_id = resolver_.location_id_of(self);
  }
  if (recording_.is_on()) [[unlikely]] {
    recording_.note_pending(self);
  } else if (run_.scheduler->wants_stack_hashes()) [[unlikely]] {
    self.operation.stack_hash = resolver_.locate(self).stack_hash;
  }
}

[[gnu::always_inline]] inline void Engine::decide(Thread& self, const WaitCondition* wait_condition,
                                                  Instant deadline) {
  run_.current_can_continue = true;
  run_.clock.tick();
  if (run_.clock.has_overdue()) [[unlikely]] {
    run_.expire_deadlines();
  }
  if (run_.totals.events < run_.due.next_review && !SpinDetector::spinning(self) && !self.yielded &&
      !run_.loops.needs_examining(self) && !run_.loops.learner.may_be_poll(self) &&
      (run_.scheduler->skips_choice_for(self.operation) || run_.scheduler->take_granted_step())) {
    return open_event(self, 0);
  }
  consult(self, wait_condition, deadline);
}

void Engine::consult(Thread& self, const WaitCondition* wait_condition, Instant deadline) {
  if (run_.totals.events >= run_.due.next_review) review(self);
  const bool needs_examining =
      run_.loops.needs_examining(self) || run_.loops.learner.may_be_poll(self);
  const LoopStatus loop = needs_examining ? examine_loops(self) : LoopStatus();
  const Point point{self.index, true,
                    SpinDetector::goes_on_spinning(self) || LoopProver::circles(self), self.yielded,
                    loop.waits};
  const ThreadIndex choice = choose_thread(self, point, loop.due);
  if (choice == self.index) return open_event(self, 0);
  if (wait_condition == nullptr) {
    run_.ready.add_free(self);
  } else {
    run_.ready.add_at_condition(self, *wait_condition);
    run_.clock.arm(self, deadline);
  }
  const bool is_free =
      loop.is_fact || loop.due != nullptr || self.yielded || run_.due.overlong_since;
  hand_over(self, choice, is_free ? 0 : kPreempts);
}

void Engine::block(Thread& self, const WaitCondition* wait_condition, const void* queue,
                   Instant deadline) {
  if (wait_condition != nullptr) {
    run_.ready.add_at_condition(self, *wait_condition);
  } else if (queue != nullptr) {
    run_.ready.add_asleep(self, queue);
  }
  run_.clock.arm(self, deadline);
  decide_while_blocked(self);
}

void Engine::decide_while_blocked(Thread& self) {
  end_set_up();
  run_.current_can_continue = false;
  self.turn.blocked_at = run_.clock.now();
  run_.clock.tick();
  if (run_.totals.events >= run_.due.next_review) review(self);
  if (run_.clock.has_overdue()) run_.expire_deadlines();
  if (run_.process_model != nullptr && run_.ready.empty()) [[unlikely]] {
    run_.process_model->await(run_.clock.next_deadline());
    if (run_.clock.has_overdue()) run_.expire_deadlines();
  }
  Thread* due = run_.loops.needs_examining(self) ? examine_loops(self).due : nullptr;
  if (due == nullptr && run_.ready.empty()) {
    if (run_.clock.sleepers().empty()) endings_.report_hang(FailureKind::deadlock);
    due = run_.clock.sleepers().back();
  }
  hand_over(self, choose_thread(self, {.thread = self.index, .can_continue = false}, due), 0);
  note_unblocked(self);
}

[[gnu::always_inline]] inline ThreadIndex Engine::choose_thread(Thread& self, const Point& point,
                                                                Thread* due) {
  if (due == nullptr && run_.loops.fairness.is_active()) [[unlikely]] {
    due = run_.loops.fairness.impose(self, point, run_.totals.events);
    // A thread that is left only for fairness may be in the middle of anything.
    run_.calls_overlapped |= due != nullptr && due != &self && !point.gives_way();
    // A replay has no need of this choice. It lets the reducer follow the beginning of the run with
    // a higher starvation limit.
    if (recording_.is_active() && due != nullptr && due != &self &&
        run_.totals.events < 8 * kMostEventsKept)
      recording_.note_decision(self, point, due->index);
  }
  if (due != nullptr) [[unlikely]] {
    run_.scheduler->revoke_granted_steps();
    return run_.scheduler->accept(due->index, run_) ? due->index : kNone;
  }
  if (point.can_continue && !point.spinning && !point.yielded && !point.waiting &&
      (run_.scheduler->skips_choice_for(self.operation) || run_.scheduler->take_granted_step()))
    return self.index;
  const ThreadIndex choice = run_.scheduler->next(point, run_);
  if (recording_.is_active()) [[unlikely]] {
    recording_.note_decision(self, point, choice);
  }
  return choice;
}

[[gnu::flatten]] void Engine::hand_over(Thread& self, ThreadIndex choice, std::uint8_t flags) {
  if (endings_.expects_blocking() && run_.ready.empty()) endings_.note_idle_jump();
  if (choice == kNone) endings_.give_up(Ending::diverged, std::string());
  Thread& next = run_.threads[choice];
  if (!ReadySet::is_enabled(next)) {
    if (next.wait.deadline == kNever)
      endings_.give_up(Ending::unsupported, Diagnosis{Fault::broken_invariant});
    // Time that passes while others could run is no part of a serial order.
    run_.calls_overlapped |= !run_.ready.empty();
    run_.clock.jump_to(next.wait.deadline);
    run_.expire_deadlines();
  }
  run_.ready.remove(next);
  run_.clock.disarm(next);
  run_.calls_overlapped |= next.call.depth != 0 && next.call.number != run_.totals.calls;
  run_.loops.prover.note_leaving(self);
  if (&next == &self) {
    open_event(next, flags);
    if (self.suspended != nullptr) take_interrupts(self);
    return;
  }

  if (recording_.is_active()) recording_.note_switch(self, next, flags != 0 || self.yielded);
  run_.loops.fairness.note_switch(self, flags == 0, run_.totals.events, run_.clock.now());
  run_.loops.learner.note_resuming(next);
  ++run_.totals.switches;
  run_.totals.preemptions += flags != 0 ? 1 : 0;
  run_.totals.digest += static_cast<std::uint64_t>(next.key);
  open_event(next, flags);
  run_.current = &next;
  next.fiber.resume();
  if (recording_.is_active()) recording_.note_resuming(self);
  if (self.suspended != nullptr) [[unlikely]] {
    take_interrupts(self);
  }
}

void Engine::take_interrupts(Thread& self) {
  // A thread that is interrupted again and again in one wait must not go ever deeper.
  if (self.resumes_wait) return;
  while (self.suspended != nullptr) {
    note_unblocked(self);
    const Interrupts::Resumption next = interrupts_.handle(self);
    self.resumes_wait = true;
    begin_again(self, next.operation, next.caller);
    announce(self);
    if (next.is_blocked) {
      block(self, next.wait_condition, next.queue, next.deadline);
    } else {
      decide(self, next.wait_condition, next.deadline);
    }
    self.resumes_wait = false;
  }
}

/// A signal from another process finds the running thread in the middle of announcing a step.
void Engine::take_signals_in_step(Thread& self) {
  const Operation operation = self.operation;
  const bool can_be_put_off = accesses_memory(operation.kind) ||
                              operation.kind == EventKind::yield ||
                              operation.kind == EventKind::clock;
  if (!can_be_put_off || !run_.current_can_continue || !run_.process_model->has_signal_for(self))
    return;
  const Caller caller = self.caller;
  const Visibility visibility = self.visibility;
  run_.process_model->handle_interrupts(self, false);
  begin_again(self, operation, caller);
  if (visibility == Visibility::step) announce(self);
  self.visibility = visibility;
}

void Engine::begin_again(Thread& self, const Operation& operation, Caller caller) {
  begin(self, operation.kind, reinterpret_cast<const void*>(operation.address), caller,
        {operation.size, operation.order});
}

[[gnu::always_inline]] inline void Engine::open_event(Thread& thread, std::uint8_t flags) {
  const EventKind kind = thread.operation.kind;
  if (recording_.is_on()) [[unlikely]] {
    recording_.note_opening(thread, flags);
  }
  // The places of other operations may lie in system libraries, whose updates a trace outlives.
  count_event(is_plain_access(kind) ? thread.caller.return_address() % kPageSize
                                    : static_cast<std::uint64_t>(kind));
  if (kind == EventKind::call_begin) thread.call.number = ++run_.totals.calls;
}

}  // namespace stressmin
