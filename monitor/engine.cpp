// Scheduling points: the path that every event takes.

#include "monitor/engine.hpp"

#include <algorithm>

#include "monitor/cpu.hpp"

namespace stressmin {
namespace {

/// A quiet block that tries the same thing this often is waiting for a thread that was preempted.
constexpr std::uint32_t kQuietPatience = 10'000;

constexpr bool shapes_the_test(EventKind kind) { return kind <= EventKind::label_end; }

constexpr bool can_poll(EventKind kind) {
  return kind == EventKind::atomic_load || kind == EventKind::atomic_update ||
         kind == EventKind::try_lock || kind == EventKind::yield;
}

}  // namespace

void Engine::step(Thread& self, EventKind kind, const void* object, Caller caller) {
  if (self.indivisible != 0) return;
  const bool quiet = self.quiet != 0 && stays_quiet(self, kind, object);
  begin(self, kind, object, caller);
  if (quiet) return pass_silently(self);
  announce(self);
  decide(self, nullptr, kNever);
}

void Engine::step_unless_alone(Thread& self, EventKind kind, const void* object, Caller caller) {
  if (!is_alone() || self.indivisible != 0) return step(self, kind, object, caller);
  begin(self, kind, object, caller);
  pass_silently(self);
  if (spin_.is_suspicious() && self.quiet == 0) look_for_stall(self);
}

bool Engine::await(Thread& self, EventKind kind, const void* object, Caller caller,
                   const Gate& gate, Instant deadline) {
  const bool is_open = gate.is_open();
  if (self.indivisible != 0 && is_open) return true;
  const bool quiet = self.quiet != 0 && is_open && stays_quiet(self, kind, object);
  begin(self, kind, object, caller);
  if (quiet) {
    pass_silently(self);
    return true;
  }
  announce(self);
  if (is_open) {
    decide(self, &gate, deadline);
  } else {
    ready_.add_at_gate(self, gate);
    clock_.arm(self, deadline);
    decide_while_blocked(self);
  }
  return !std::exchange(self.wait.timed_out, false);
}

bool Engine::sleep(Thread& self, EventKind kind, const void* object, Caller caller,
                   const void* queue, Instant deadline) {
  begin(self, kind, object, caller);
  announce(self);
  if (queue != nullptr) ready_.add_asleep(self, queue);
  clock_.arm(self, deadline);
  decide_while_blocked(self);
  self.wait.gate_after_wake = nullptr;
  self.wait.awaited = kNone;
  return !std::exchange(self.wait.timed_out, false);
}

void Engine::emit(Thread& self, std::uint64_t value, std::size_t size, std::uint8_t flags) {
  if (self.indivisible != 0) return;
  settle(self, value, size, flags);
  if (watcher_ != nullptr) [[unlikely]] {
    watch(self, value, 0, MemoryOrder::seq_cst, flags);
  }
}

void Engine::emit_memory(Thread& self, std::uint64_t value, std::size_t extent, MemoryOrder order,
                         std::uint8_t flags) {
  if (self.indivisible != 0) return;
  const bool has_value = extent <= sizeof value && self.operation.kind != EventKind::free;
  settle(self, value, has_value ? extent : 0, flags);
  if (watcher_ != nullptr) [[unlikely]] {
    watch(self, value, extent, order, flags);
  }
}

void Engine::emit_access(Thread& self, std::size_t size, bool futile, MemoryOrder order) {
  if (self.indivisible != 0) return;
  const bool is_word = size <= sizeof(std::uint64_t) && (size & (size - 1)) == 0;
  settle(self, 0, is_word ? size : 0, 0);
  if (narrator_ && !self.silent && is_word) {
    if (self.operation.kind == EventKind::write) {
      narrator_->read_value_later();
    } else {
      narrator_->event().value = cpu::peek(self.operation.address, size);
    }
  }
  if (watcher_ != nullptr) [[unlikely]] {
    watch(self, 0, futile ? 0 : size, order, 0);
  }
}

[[gnu::always_inline]] inline void Engine::settle(Thread& self, std::uint64_t value,
                                                  std::size_t size, std::uint8_t flags) {
  if (!self.silent || self.quiet == 0) {
    spin_.note(self, value);
  } else if (self.operation.kind == EventKind::atomic_update &&
             std::exchange(self.quiet_value, value) != value) {
    self.quiet_repeats = 0;
  }
  if (!narrator_ || self.silent) return;
  Event& event = narrator_->event();
  event.value = value;
  event.size = static_cast<std::uint8_t>(size);
  event.flags |= flags;
}

std::span<Thread* const> Engine::waiters(const void* queue) const {
  const WaitQueue* found = ready_.find(queue);
  return found == nullptr ? std::span<Thread* const>() : found->threads;
}

void Engine::wake(Thread& thread) {
  if (watcher_ != nullptr) watcher_->on_wake(current_->index, thread.index);
  ready_.remove(thread);
  clock_.disarm(thread);
  if (thread.wait.gate_after_wake == nullptr) return ready_.add_free(thread);
  ready_.add_at_gate(thread, *thread.wait.gate_after_wake);
}

std::size_t Engine::wake_all(const void* queue) {
  const std::size_t count = waiters(queue).size();
  for (std::size_t left = count; left > 0; --left) wake(*waiters(queue).back());
  return count;
}

ThreadIndex Engine::wake_one(const Thread& self, const void* queue, std::uint32_t mask) {
  choices_.clear();
  for (const Thread* waiter : waiters(queue)) {
    if (mask == UINT32_MAX || (waiter->wait.futex_mask & mask) != 0) {
      choices_.push_back(waiter->index);
    }
  }
  if (choices_.empty()) return kNone;
  const ThreadIndex chosen =
      self.silent || self.indivisible != 0 ? choices_.front() : scheduler_->choose_waiter(choices_);
  wake(*threads_[chosen]);
  return chosen;
}

bool Engine::is_spurious(const Thread& self, bool Liberties::*liberty) {
  return plan_->scenario.liberties.*liberty && !self.silent && self.indivisible == 0 &&
         scheduler_->choose_spurious();
}

Instant Engine::read_clock(Thread& self, Caller caller) {
  step_unless_alone(self, EventKind::clock, nullptr, caller);
  self.spin.took_input = true;
  clock_.tick_for_reading(spin_);
  emit(self);
  return clock_.now();
}

bool Engine::enabled(ThreadIndex thread) const {
  const Thread& found = *threads_[thread];
  return (&found == current_ && current_can_continue_) || ReadySet::is_enabled(found);
}

bool Engine::finished(ThreadIndex thread) const { return threads_[thread]->finished(); }

const Operation& Engine::pending(ThreadIndex thread) const { return threads_[thread]->operation; }

bool Engine::spinning(ThreadIndex thread) const { return SpinWatch::spinning(*threads_[thread]); }

ThreadIndex Engine::blocker(ThreadIndex thread) const {
  const Thread& blocked = *threads_[thread];
  if (blocked.wait.queue == nullptr) return kNone;
  if (blocked.wait.queue->gate == nullptr) return blocked.wait.awaited;
  const ThreadIndex holder = blocked.wait.queue->gate->holder();
  if (holder != kNone) return holder < thread_count_ ? holder : kNone;
  if (blocked.operation.kind != EventKind::lock) return kNone;
  const auto* lock = reinterpret_cast<const void*>(blocked.operation.address);
  const auto reader = std::ranges::find_if(
      live_, [&](const Thread* other) { return std::ranges::count(other->read_locks, lock) > 0; });
  return reader == live_.end() ? kNone : (*reader)->index;
}

ThreadIndex Engine::other(std::uint64_t bits) const {
  const Thread* chosen = ready_.choose(bits);
  return chosen == nullptr ? kNone : chosen->index;
}

std::span<ThreadIndex> Engine::all_enabled() const {
  enabled_.front() = current_->index;
  return {enabled_.data(), ready_.list(enabled_.data() + (current_can_continue_ ? 1 : 0))};
}

bool Engine::has_deadline(ThreadIndex thread) const {
  return threads_[thread]->wait.deadline != kNever && !enabled(thread);
}

std::chrono::nanoseconds Engine::time_left(ThreadIndex thread) const {
  return std::max(threads_[thread]->wait.deadline - clock_.now(), Instant());
}

ThreadIndex Engine::next_deadline() const {
  const std::span<Thread* const> sleepers = clock_.sleepers();
  return !sleepers.empty() && has_deadline(sleepers.back()->index) ? sleepers.back()->index : kNone;
}

[[gnu::always_inline]] inline void Engine::begin(Thread& self, EventKind kind, const void* object,
                                                 Caller caller) {
  if (narrator_) narrator_->close();
  self.yielded = self.operation.kind == EventKind::yield;
  self.operation = {kind, self.call.tag, Site::any, Spot::none,
                    reinterpret_cast<std::uintptr_t>(object)};
  self.caller = caller;
  vitals_.beat();
  if (is_near_overflow(self, caller)) [[unlikely]] {
    report_stack_overflow();
  }
}

bool Engine::stays_quiet(Thread& self, EventKind kind, const void* object) {
  if (shapes_the_test(kind)) return false;
  if (!can_poll(kind)) return true;
  if (kind != EventKind::yield && std::exchange(self.quiet_object, object) != object) {
    self.quiet_repeats = 0;
  }
  return ++self.quiet_repeats < kQuietPatience;
}

[[gnu::always_inline]] inline void Engine::pass_silently(Thread& self) {
  self.silent = true;
  if (++silent_steps_ > kMostSilentSteps) [[unlikely]] {
    report_too_many_events();
  }
}

[[gnu::always_inline]] inline void Engine::announce(Thread& self) {
  self.silent = false;
  // Where an unlock falls follows from where the lock did, so no strategy asks for its place.
  if (is_plain_access(self.operation.kind)
          ? spots_accesses_
          : spots_everything_ && self.operation.kind != EventKind::unlock) {
    self.operation.spot = spotter_.spot_of(self);
  }
  if (narrator_) [[unlikely]] {
    narrate_pending(self);
  }
}

void Engine::narrate_pending(Thread& self) {
  const Places::Found place = narrator_->places().locate(self.caller, self.stack);
  self.place = place.index;
  self.operation.site = place.site;
  narrator_->observer().on_pending(self.index, self.caller.slot());
}

[[gnu::always_inline]] inline void Engine::decide(Thread& self, const Gate* gate,
                                                  Instant deadline) {
  current_can_continue_ = true;
  clock_.tick(spin_.everyone_spins());
  if (clock_.overdue() != nullptr) [[unlikely]] {
    expire_deadlines();
  }
  if (!SpinWatch::spinning(self) && !self.yielded && !spin_.is_suspicious() &&
      (scheduler_->passes_over(self.operation) || scheduler_->take_granted_step())) {
    return open_event(self, 0);
  }
  consult(self, gate, deadline);
}

void Engine::consult(Thread& self, const Gate* gate, Instant deadline) {
  const Thread* due = spin_.is_suspicious() ? look_for_stall(self) : nullptr;
  const bool spins = SpinWatch::goes_on_spinning(self);
  const ThreadIndex choice = due != nullptr
                                 ? scheduler_->next_when_idle(due->index, *this)
                                 : scheduler_->next({self.index, true, spins, self.yielded}, *this);
  if (choice == self.index) return open_event(self, 0);
  if (gate == nullptr) {
    ready_.add_free(self);
  } else {
    ready_.add_at_gate(self, *gate);
    clock_.arm(self, deadline);
  }
  hand_over(self, choice, spins ? 0 : kPreempts);
}

void Engine::decide_while_blocked(Thread& self) {
  current_can_continue_ = false;
  clock_.tick(spin_.everyone_spins());
  if (clock_.overdue() != nullptr) expire_deadlines();
  if (ready_.empty() && on_idle_ != nullptr) {
    on_idle_(clock_.sleepers().empty() ? kNever
                                       : clock_.sleepers().back()->wait.deadline - clock_.now());
  }
  const Thread* due = spin_.is_suspicious() ? look_for_stall(self) : nullptr;
  if (due == nullptr && ready_.empty()) {
    if (clock_.sleepers().empty()) report_hang(FailureKind::deadlock);
    due = clock_.sleepers().back();
  }
  hand_over(self,
            due != nullptr ? scheduler_->next_when_idle(due->index, *this)
                           : scheduler_->next({.thread = self.index, .can_continue = false}, *this),
            0);
}

Thread* Engine::look_for_stall(Thread& self) {
  const SpinWatch::Verdict verdict =
      spin_.examine(self, {live_, clock_.sleepers(), ready_, unseen_memory_});
  if (verdict.livelock) {
    outcome_.presumed_livelock = verdict.presumed;
    if (self.silent) announce(self);
    report_hang(FailureKind::livelock);
  }
  return verdict.due;
}

void Engine::expire_deadlines() {
  while (Thread* thread = clock_.overdue()) {
    clock_.disarm(*thread);
    if (ReadySet::is_enabled(*thread)) {
      // Its gate is open, and a lock that can be had never times out. Look again later.
      clock_.arm(*thread, clock_.after(std::chrono::milliseconds(1)));
      continue;
    }
    if (thread->wait.queue != nullptr) thread->operation.kind = EventKind::timeout;
    thread->wait.timed_out = true;
    ready_.remove(*thread);
    ready_.add_free(*thread);
  }
}

[[gnu::flatten]] void Engine::hand_over(Thread& self, ThreadIndex choice, std::uint8_t flags) {
  if (expects_blocking_ && ready_.empty()) count_idle_jump();
  if (choice == kNone) give_up(Ending::diverged, {});
  Thread& next = *threads_[choice];
  if (!ReadySet::is_enabled(next)) {
    // Time that passes while others could run is no part of a serial order.
    outcome_.calls_overlapped |= !ready_.empty();
    clock_.jump_to(next.wait.deadline);
    expire_deadlines();
  }
  ready_.remove(next);
  clock_.disarm(next);
  outcome_.calls_overlapped |= next.call.depth != 0 && next.call.number != calls_begun_;
  open_event(next, flags);
  if (&next == &self) return;
  current_ = &next;
  next.fiber.resume();
  if (narrator_) narrator_->enter_step();
}

[[gnu::always_inline]] inline void Engine::open_event(Thread& thread, std::uint8_t flags) {
  if (events_left_-- == 0) [[unlikely]] {
    report_too_many_events();
  }
  if (thread.operation.kind == EventKind::call_begin) thread.call.number = ++calls_begun_;
  if (narrator_) [[unlikely]] {
    narrate_opening(thread, flags);
  }
}

void Engine::narrate_opening(Thread& thread, std::uint8_t flags) {
  narrator_->open(thread, flags);
  const std::uint32_t slot = Slots::slot_with_stack_at(thread.operation.address);
  if (slot != thread.slot && slot < occupants_.size() && occupants_[slot] != nullptr) {
    narrator_->add_frame(*occupants_[slot], thread.operation.address);
  }
  if (&thread == current_) narrator_->enter_step();
}

}  // namespace stressmin
