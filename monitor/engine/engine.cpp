// This file has the path of every step that is no leaf.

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
    if (!self.scopes.hide_from(kScheduler)) {
      run_.current_can_continue = true;
      examine_loops(self);
    }
  }
  if (kind == EventKind::atomic_update && has_listeners_) [[unlikely]] {
    self.word_before_update = cpu::peek(self.operation.address / 8 * 8, 8);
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
  const Operation& operation = self.operation;
  if (!run_.loops.waiting.empty() && !only_reads(operation.kind) && has_object(operation.kind) &&
      (!can_be_leaf(operation.kind) ||
       WaitingThreads::may_be_polled(operation.address, operation.size))) [[unlikely]] {
    run_.due.polled_words_may_have_changed = true;
    run_.due.next_stop = 0;
  }
  if (self.visibility == Visibility::quiet && operation.kind == EventKind::atomic_update &&
      std::exchange(self.quiet_value, value) != value)
    self.quiet_repeats = 0;
  if (!recording_.is_on() || self.is_silent()) return;
  Event& event = recorder()->event();
  event.value = value;
  event.size = static_cast<std::uint8_t>(size);
  event.flags |= flags;
  if (self.operation.is_modelled) event.set(self.operation.lag, self.operation.order);
}

void Engine::read_clock(Thread& self, Caller caller) {
  step_unless_alone(self, EventKind::clock, nullptr, caller);
  self.loop.took_input = true;
  emit(self);
  run_.clock.note_reading();
}

[[gnu::always_inline]] inline void Engine::begin(Thread& self, EventKind kind, const void* object,
                                                 Caller caller, AccessMode mode) {
  run_.settle();
  if (recording_.is_on()) recorder()->close();
  self.yielded = self.operation.kind == EventKind::yield;
  self.operation = {.address = reinterpret_cast<std::uintptr_t>(object),
                    .call = self.call.tag,
                    .kind = kind,
                    .instruction = static_cast<PageOffset>(caller.return_address() % kPageOffsets)};
  set_mode(self.operation, mode);
  self.caller = caller;
  status_.beat();
  ++run_.full_steps;
  if (kind == EventKind::yield) LoopMonitor::note_yield(self);
  if (kind != EventKind::read && kind != EventKind::atomic_load) write_hints.note(object);
  if (caller.slot() - self.stack.low < kRoomOfTheRuntime) [[unlikely]] {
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
  const EventKind kind = self.operation.kind;
  const bool is_armed = countdown.is_armed[self.operation.instruction];
  Operation& operation = self.operation;
  const bool needs_stack = is_armed || run_.dispatcher.needs_stacks();
  // Where an unlock falls follows from where the lock did, so no strategy asks for its place.
  const bool is_named_by_stack =
      !is_plain_access(kind) && kind != EventKind::unlock && (is_armed || locates_everything_);
  if (recording_.is_on()) [[unlikely]] {
    recording_.note_pending(self);
  } else if (needs_stack || is_named_by_stack) {
    operation.stack_hash = resolver_.locate(self).stack_hash;
  }
  if (is_armed && recording_.is_active()) [[unlikely]] {
    recording_.note_arrival(self);
  }
  if (is_named_by_stack) {
    operation.location_id = location_of(operation.stack_hash, operation.instruction);
  } else if (is_plain_access(kind) && (is_armed || locates_accesses_)) {
    operation.location_id = resolver_.location_id_of(self.caller.return_address());
  }
}

[[gnu::always_inline]] inline void Engine::decide(Thread& self, const WaitCondition* wait_condition,
                                                  Instant deadline) {
  run_.current_can_continue = true;
  run_.clock.tick();
  if (run_.clock.has_overdue()) [[unlikely]] {
    run_.expire_deadlines();
  }
  if (run_.totals.events < run_.due.next_stop && self.loop.steps_to_look != 0 && !self.yielded &&
      !countdown.is_armed[self.operation.instruction] &&
      run_.dispatcher.passes(self.operation, run_)) {
    --self.loop.steps_to_look;
    return open_event(self, 0);
  }
  consult(self, wait_condition, deadline);
}

[[gnu::always_inline]] inline void Engine::prepare_choice(Thread& self) {
  if (run_.totals.events < run_.due.next_stop) return;
  if (run_.totals.events >= run_.due.next_review) review(self);
  for (ConstraintTracker& tracker : run_.dispatcher.trackers()) {
    if (tracker.take_wake_up()) wake_for(tracker);
  }
  if (std::exchange(run_.due.polled_words_may_have_changed, false))
    run_.loops.waiting.review(run_.totals.events);
}

[[gnu::always_inline]] inline void Engine::plan_next_stop() {
  run_.due.next_stop = std::min(run_.due.next_review, run_.dispatcher.due_step());
}

/// Counts the time to the deadline of a thread that has been chosen although it sleeps.
[[gnu::always_inline]] inline void Engine::note_stall(const Thread& self, const Point& point,
                                                      ThreadIndex choice) {
  if (run_.plan->scenario.stall.count() == 0 || choice == kNone || !run_.has_deadline(choice))
    return;
  const ThreadIndex other = run_.next_in_line();
  const bool is_own = point.can_continue && (other == kNone || run_.waits(other));
  run_.stalls.add(run_.time_left(choice), is_own ? self.index : other, run_.totals.events);
  if (is_searched_) status_.stall = run_.stalls.total();
}

void Engine::consult(Thread& self, const WaitCondition* wait_condition, Instant deadline) {
  prepare_choice(self);
  const LoopStatus loop = examine_loops(self);
  Point point{self.index, true, self.loop.spins(), self.yielded, loop.waits};
  const Thread* due = loop.conclusion.due;
  const Thread* starved = due == nullptr && run_.fairness.is_active()
                              ? run_.fairness.impose(self, point, run_.totals.events)
                              : nullptr;
  const ThreadIndex choice = due != nullptr || starved != nullptr
                                 ? impose(self, point, due != nullptr ? *due : *starved)
                                 : run_.dispatcher.next(point, run_);
  plan_next_stop();
  if (due == nullptr && choice != self.index) note_stall(self, point, choice);
  const bool is_early =
      choice != self.index && (starved != nullptr || (loop.waits && !loop.is_fact));
  if (recording_.is_active() && due == nullptr) [[unlikely]] {
    const bool is_told = is_early && tells_of_early_switches();
    point.waiting &= loop.is_fact || !is_told;
    if (is_told || starved == nullptr) recording_.note_decision(self, point, choice);
  }
  if (choice == self.index) return open_event(self, 0);
  if (wait_condition == nullptr) {
    run_.ready.add_free(self);
  } else {
    run_.ready.add_at_condition(self, *wait_condition);
    run_.clock.arm(self, deadline);
  }
  if (loop.waits) {
    run_.loops.waiting.add(self);
    // With no word to poll, it waits for only one step of another thread.
    if (self.loop.look.polled.empty()) {
      run_.due.polled_words_may_have_changed = true;
      run_.due.next_stop = 0;
    }
  }
  const bool is_free = (loop.waits && loop.is_fact) || due != nullptr || self.yielded ||
                       run_.due.overlong_since ||
                       (is_early && run_.plan->scenario.pacing.is_default());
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
  prepare_choice(self);
  if (run_.clock.has_overdue()) run_.expire_deadlines();
  if (run_.process_model != nullptr && run_.ready.empty()) [[unlikely]] {
    run_.process_model->await(run_.clock.next_deadline());
    if (run_.clock.has_overdue()) run_.expire_deadlines();
  }
  const Thread* due = examine_loops(self).conclusion.due;
  if (due == nullptr && run_.ready.empty()) {
    if (run_.clock.sleepers().empty()) endings_.report_hang(FailureKind::deadlock);
    due = run_.clock.sleepers().back();
  }
  Point point{.thread = self.index, .can_continue = false};
  const bool is_idle = due != nullptr;
  if (!is_idle && run_.fairness.is_active())
    due = run_.fairness.impose(self, point, run_.totals.events);
  const ThreadIndex choice =
      due != nullptr ? impose(self, point, *due) : run_.dispatcher.next(point, run_);
  plan_next_stop();
  if (!is_idle) note_stall(self, point, choice);
  if (recording_.is_active() && !is_idle && (due == nullptr || tells_of_early_switches()))
      [[unlikely]] {
    recording_.note_decision(self, point, choice);
  }
  hand_over(self, choice, 0);
  note_unblocked(self);
}

/// A replay has no need of the switches that the engine makes on a hint or for fairness. They let
/// the reducer follow the beginning of a search's run under the pacing of the default schedule.
bool Engine::tells_of_early_switches() const {
  return !run_.plan->scenario.pacing.is_default() && run_.totals.events < 8 * kMostEventsKept;
}

ThreadIndex Engine::impose(Thread& self, const Point& point, const Thread& due) {
  // A thread that is left only for fairness may be in the middle of anything.
  run_.calls_overlapped |= &due != &self && !point.gives_way() && !self.loop.circles();
  return run_.dispatcher.impose(due.index, run_);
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
  if (&next == &self) {
    open_event(next, flags);
    if (self.suspended != nullptr) take_interrupts(self);
    return;
  }

  if (recording_.is_active()) recording_.note_switch(self, next, flags != 0 || self.yielded);
  run_.fairness.note_switch(self, flags == 0, run_.totals.events, run_.clock.now());
  run_.loops.note_switch(self, next);
  ++run_.totals.switches;
  run_.totals.preemptions += flags != 0 ? 1 : 0;
  // The places of other operations may lie in system libraries, whose updates a trace outlives.
  const std::uint64_t place = is_plain_access(self.operation.kind) ? self.operation.instruction : 0;
  run_.totals.digest = run_.totals.digest * kGoldenRatio + (run_.totals.events << 12) + place +
                       static_cast<std::uint64_t>(next.key);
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
  ++run_.totals.events;
  if (kind == EventKind::call_begin) thread.call.number = ++run_.totals.calls;
}

}  // namespace stressmin
