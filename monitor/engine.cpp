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
  if (!is_alone() || self.indivisible != 0) {
    step(self, kind, object, caller);
  } else {
    begin(self, kind, object, caller);
    pass_silently(self);
    if ((spin_.is_suspicious() || self.examiners != 0) && self.quiet == 0) examine_loops(self);
  }
  if (kind == EventKind::atomic_update && self.examiners != 0) [[unlikely]] {
    self.spin.overwritten = cpu::peek(self.operation.address / 8 * 8, 8);
  }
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
  self.wait.passed_over = 0;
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
  if (narrates_ && !self.silent && is_word) {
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
    if (self.examiners != 0) [[unlikely]] {
      examine_step(self, value, size, flags);
    }
  } else if (self.operation.kind == EventKind::atomic_update &&
             std::exchange(self.quiet_value, value) != value) {
    self.quiet_repeats = 0;
  }
  if (!narrates_ || self.silent) return;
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
  candidates_.clear();
  for (Thread* waiter : waiters(queue)) {
    if (mask != UINT32_MAX && (waiter->wait.futex_mask & mask) == 0) continue;
    candidates_.push_back(waiter);
    if (waiter->turn.left_at < candidates_.front()->turn.left_at)
      std::swap(candidates_.front(), candidates_.back());
  }
  if (candidates_.empty()) return kNone;
  Thread* chosen = self.silent || self.indivisible != 0 ? candidates_.front()
                                                        : fairness_.impose_waiter(candidates_);
  if (chosen == nullptr) {
    choices_.clear();
    for (const Thread* waiter : candidates_) choices_.push_back(waiter->index);
    chosen = threads_[scheduler_->choose_waiter(choices_, *this)];
    // One step may wake several, so no choice among several can be left to the default.
    if (narrator_ && (chosen != candidates_.front() ||
                      (self.operation.kind == EventKind::notify_all && choices_.size() > 1)))
      record_choice(self, Choice::Kind::waiter, static_cast<std::uint64_t>(chosen->key));
  }
  wake(*chosen);
  return chosen->index;
}

bool Engine::is_spurious(const Thread& self, bool Liberties::*liberty) {
  const bool is_spurious = plan_->scenario.liberties.*liberty && !self.silent &&
                           self.indivisible == 0 && scheduler_->choose_spurious(*this);
  if (is_spurious && narrator_) record_choice(self, Choice::Kind::spurious, 0);
  return is_spurious;
}

std::uint32_t Engine::choose_pick(std::uint32_t seeded, std::uint32_t bound) {
  const std::uint32_t value = scheduler_->choose_pick(seeded, bound);
  // Elsewhere the scenario comes to list the pick.
  if (value != seeded && narrator_ && !narrates_) {
    give_up(Ending::limit, "a run is too long for an exhaustive search; use another --strategy");
  }
  return value;
}

Instant Engine::read_clock(Thread& self, Caller caller) {
  step_unless_alone(self, EventKind::clock, nullptr, caller);
  self.spin.took_input = true;
  emit(self);
  return clock_.read();
}

bool Engine::enabled(ThreadIndex thread) const {
  const Thread& found = *threads_[thread];
  return (&found == current_ && current_can_continue_) || ReadySet::is_enabled(found);
}

bool Engine::finished(ThreadIndex thread) const { return threads_[thread]->finished(); }

const Operation& Engine::pending(ThreadIndex thread) const { return threads_[thread]->operation; }

std::uint64_t Engine::steps_of(ThreadIndex thread) const {
  const Thread* found = threads_[thread];
  return found->turn.steps + (found == current_ ? totals_.events - fairness_.turn_began() : 0);
}

bool Engine::spinning(ThreadIndex thread) const {
  return SpinWatch::spinning(*threads_[thread]) || LoopProver::circles(*threads_[thread]);
}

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

ThreadIndex Engine::next_in_line() const {
  const Thread* next = ready_.longest_waiting(scramble(totals_.events));
  return next == nullptr ? kNone : next->index;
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
  if (narrates_) narrator_->close();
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
  if (++silent_steps_ > next_silent_review_) [[unlikely]] {
    review_silence(self);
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
  if (narrates_) [[unlikely]] {
    narrate_pending(self);
  } else if (scheduler_->wants_sites()) [[unlikely]] {
    self.operation.site = spotter_.locate(self).site;
  }
}

[[gnu::always_inline]] inline void Engine::decide(Thread& self, const Gate* gate,
                                                  Instant deadline) {
  current_can_continue_ = true;
  clock_.tick();
  if (clock_.has_overdue()) [[unlikely]] {
    expire_deadlines();
  }
  if (totals_.events < next_stop_ && !SpinWatch::spinning(self) && !self.yielded &&
      self.examiners == 0 && !spin_.is_suspicious() && !learner_.may_be_poll(self) &&
      (scheduler_->passes_over(self.operation) || scheduler_->take_granted_step())) {
    return open_event(self, 0);
  }
  consult(self, gate, deadline);
}

void Engine::consult(Thread& self, const Gate* gate, Instant deadline) {
  if (totals_.events >= next_stop_) reach_stop(self);
  const bool is_in_doubt =
      self.examiners != 0 || spin_.is_suspicious() || learner_.may_be_poll(self);
  const Standing standing = is_in_doubt ? examine_loops(self) : Standing();
  const Point point{self.index, true,
                    SpinWatch::goes_on_spinning(self) || LoopProver::circles(self), self.yielded,
                    standing.waits};
  const ThreadIndex choice = choose(self, point, standing.due);
  if (choice == self.index) return open_event(self, 0);
  if (gate == nullptr) {
    ready_.add_free(self);
  } else {
    ready_.add_at_gate(self, *gate);
    clock_.arm(self, deadline);
  }
  const bool is_free = standing.is_fact || standing.due != nullptr || self.yielded;
  hand_over(self, choice, is_free ? 0 : kPreempts);
}

void Engine::decide_while_blocked(Thread& self) {
  current_can_continue_ = false;
  clock_.tick();
  if (totals_.events >= next_stop_) reach_stop(self);
  if (clock_.has_overdue()) expire_deadlines();
  if (ready_.empty() && on_idle_ != nullptr) {
    on_idle_(clock_.sleepers().empty() ? kNever
                                       : clock_.sleepers().back()->wait.deadline - clock_.now());
  }
  Thread* due = self.examiners != 0 || spin_.is_suspicious() ? examine_loops(self).due : nullptr;
  if (due == nullptr && ready_.empty()) {
    if (clock_.sleepers().empty()) report_hang(FailureKind::deadlock);
    due = clock_.sleepers().back();
  }
  hand_over(self, choose(self, {.thread = self.index, .can_continue = false}, due), 0);
}

[[gnu::always_inline]] inline ThreadIndex Engine::choose(Thread& self, const Point& point,
                                                         Thread* due) {
  if (due == nullptr && fairness_.is_active()) [[unlikely]] {
    due = fairness_.impose(self, point, totals_.events);
    // A thread that is left only for fairness may be in the middle of anything.
    outcome_.calls_overlapped |= due != nullptr && due != &self && !point.gives_way();
    if (narrator_ && due != nullptr && due != &self) record_imposition(self, point, *due);
  }
  if (due != nullptr) [[unlikely]] {
    scheduler_->revoke_granted_steps();
    return scheduler_->accept(due->index, *this) ? due->index : kNone;
  }
  if (point.can_continue && !point.spinning && !point.yielded && !point.waiting &&
      (scheduler_->passes_over(self.operation) || scheduler_->take_granted_step()))
    return self.index;
  const ThreadIndex choice = scheduler_->next(point, *this);
  if (narrator_) [[unlikely]] {
    record_decision(self, point, choice);
  }
  return choice;
}

void Engine::expire_deadlines() {
  while (Thread* thread = clock_.take_overdue()) {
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
  outcome_.calls_overlapped |= next.call.depth != 0 && next.call.number != totals_.calls;
  prover_.note_leaving(self);
  if (&next == &self) return open_event(next, flags);

  if (narrator_) narrate_switch(self, next, flags != 0 || self.yielded);
  fairness_.note_switch(self, flags == 0, totals_.events, clock_.now());
  learner_.note_resuming(next);
  ++totals_.switches;
  totals_.preemptions += flags != 0 ? 1 : 0;
  totals_.digest += static_cast<std::uint64_t>(next.key);
  open_event(next, flags);
  current_ = &next;
  next.fiber.resume();
  if (narrator_) narrate_resuming(self);
}

[[gnu::always_inline]] inline void Engine::open_event(Thread& thread, std::uint8_t flags) {
  const EventKind kind = thread.operation.kind;
  if (narrates_) [[unlikely]] {
    narrate_opening(thread, flags);
  }
  // The places of other operations may lie in system libraries, whose updates a trace outlives.
  count_event(is_plain_access(kind) ? thread.caller.return_address() % kPageSize
                                    : static_cast<std::uint64_t>(kind));
  if (kind == EventKind::call_begin) thread.call.number = ++totals_.calls;
}

}  // namespace stressmin
