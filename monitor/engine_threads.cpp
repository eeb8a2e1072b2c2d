// The start of a run, and the birth and death of its threads.

#include <algorithm>
#include <cstdlib>

#include "monitor/engine.hpp"
#include "monitor/thread_exit.hpp"

namespace stressmin {
namespace {

/// From so many threads on, a new one takes the memory of one that is gone.
constexpr std::size_t kThreadsBeforeReuse = 1024;

void thread_main(void* argument) {
  Thread& self = *static_cast<Thread*>(argument);
  this_thread = &self;
  self.stack.high = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (const Narrator* narrator = engine->narrator()) narrator->enter_step();
  engine->note_start(self);
  engine->emit(self);
  const ThreadExit exit(self);
  self.result = self.routine(self.argument);
}

}  // namespace

Outcome Engine::run(const Plan& plan, Scheduler& scheduler, const Audience& audience,
                    void* (*main)(void*)) {
  plan_ = &plan;
  if (audience.observer != nullptr) narrator_.emplace(*audience.observer, modules_, plan.windows);
  late_observer_ = audience.late_observer;
  watcher_ = audience.watcher;
  wants_signature_ = audience.wants_signature;
  adopt(scheduler);
  outcome_.calls_overlapped = false;
  outcome_.run.failure.reset();
  thread_count_ = 0;
  stored_ = 0;
  threads_.clear();
  retired_.clear();
  live_.clear();
  occupants_.clear();
  free_slots_.clear();
  heap_.reset(plan.scenario.seed);
  unseen_memory_.begin_run();
  ready_.clear();
  clock_.reset(plan.scenario.pacing.pace);
  spin_.reset(plan.limits.stall);
  prover_.reset();
  learner_.reset(plan.scenario.pacing.waits);
  fairness_.reset(plan.scenario.pacing.turn);
  totals_ = vitals_.totals = {};
  next_review_ = next_silent_review_ = next_proof_ = next_stop_ = next_plain_stop_ = 0;
  silent_steps_ = idle_jumps_ = calls_at_last_jump_ = 0;
  expects_blocking_ = has_asked_for_sequel_ = false;
  on_idle_ = nullptr;

  // The main thread's start is no event: nothing could come before it.
  current_ = &add_thread({}, take_slot(), {.routine = main});
  current_->silent = true;
  current_->fiber.resume();

  current_ = nullptr;
  narrator_.reset();
  watcher_ = nullptr;
  sequel_.reset();
  vitals_.totals = totals_;
  outcome_.steps = totals_.events;
  outcome_.was_hurried = clock_.was_seen_to_hurry();
  outcome_.elapsed = clock_.now();
  outcome_.waits.assign(learner_.learned().begin(), learner_.learned().end());
  vitals_.most_threads = std::max(vitals_.most_threads, thread_count_);
  return std::move(outcome_);
}

pthread_t Engine::spawn(Thread& self, const SpawnRequest& request, Caller caller) {
  const ThreadRecord record{.key = child_of(self.key, self.spawned),
                            .parent = self.index,
                            .spawn_number = self.spawned,
                            .team = request.team,
                            .role = request.role};
  ++self.spawned;
  const bool removed = plan_->scenario.removes(record.key);
  if (!removed) step(self, EventKind::spawn, nullptr, caller);
  // A removed thread takes a slot too, so that the others keep their addresses.
  const std::uint32_t slot = take_slot();
  if (removed) {
    occupants_[slot] = &removed_thread_;
    if (request.detached) free_slot(slot);
  } else {
    Thread& child = add_thread(record, slot, request);
    ready_.add_free(child);
    clock_.note_spawn();
    emit(self, child.index);
  }
  return slots_.handle_of(slot);
}

Thread* Engine::find(pthread_t handle) const {
  const std::uint32_t slot = slots_.slot_of(handle);
  return slot < occupants_.size() ? occupants_[slot] : nullptr;
}

Thread* Engine::owner_of(std::uintptr_t address) const {
  std::uint32_t slot = Slots::slot_with_stack_at(address);
  if (slot == kNone) slot = slots_.slot_with_storage_at(address);
  return slot < occupants_.size() && occupants_[slot] != &removed_thread_ ? occupants_[slot]
                                                                          : nullptr;
}

bool Engine::join(Thread& self, pthread_t handle, Caller caller, Instant deadline) {
  const Thread& target = *find(handle);
  if (&target != &removed_thread_) {
    const bool joined = await(self, EventKind::join, nullptr, caller, target.alive, deadline);
    emit(self, target.index);
    if (!joined) return false;
    if (find(handle) != &target) misuse("two threads join or detach the same thread");
  }
  free_slot(slots_.slot_of(handle));
  return true;
}

void Engine::detach(pthread_t handle) {
  Thread& target = *find(handle);
  if (target.finished()) return free_slot(slots_.slot_of(handle));
  target.detached = true;
}

void Engine::finish(Thread& self) {
  self.quiet = 0;
  self.call = {};
  step(self, EventKind::finish, nullptr, {});
  emit(self);
  // Only after pthread_exit in the main thread can another thread be the last.
  if (is_alone()) std::exit(EXIT_SUCCESS);
  if (narrator_) narrator_->close();
  live_[self.live_position] = live_.back();
  live_.back()->live_position = self.live_position;
  live_.pop_back();
  self.alive.open();
  gate_changed(self.alive);
  if (self.detached) free_slot(self.slot);
  decide_while_blocked(self);
  __builtin_unreachable();
}

Thread& Engine::add_thread(const ThreadRecord& record, std::uint32_t slot,
                           const SpawnRequest& request) {
  if (thread_count_ == kNone - 2) {
    give_up(Ending::limit, "the test starts more than 4 billion threads in one run; start fewer");
  }
  const Stack stack = slots_.renew(slot, request.stack_size);
  if (stack.high == 0) {
    give_up(Ending::limit, "no stack of " + std::to_string(request.stack_size) +
                               " bytes could be mapped; ask for at most 255 MiB");
  }
  Thread& thread = take_storage();
  threads_.push_back(&thread);
  std::destroy_at(&thread);
  new (&thread) Thread{.index = thread_count_++,
                       .key = record.key,
                       .slot = slot,
                       .live_position = static_cast<std::uint32_t>(live_.size()),
                       .stack = stack,
                       .fiber = Fiber(stack, slots_.handle_of(slot), thread_main, &thread),
                       .turn = {.left_at = totals_.events, .left_when = clock_.now()},
                       .routine = request.routine,
                       .argument = request.argument,
                       .detached = request.detached};
  thread.alive.close(thread.index);
  live_.push_back(&thread);
  occupants_[slot] = &thread;
  scheduler_->spawned(thread.index, thread.key);
  if (watcher_ != nullptr) watcher_->on_thread(thread.index, thread.key);
  if (narrator_) {
    narrator_->observer().on_thread(record);
    narrator_->add_memory_of(thread, slots_.storage_of(slot));
  }
  return thread;
}

Thread& Engine::take_storage() {
  if (stored_ >= kThreadsBeforeReuse && !retired_.empty()) {
    Thread& thread = *retired_.back();
    retired_.pop_back();
    threads_[thread.index] = &removed_thread_;
    return thread;
  }
  if (stored_ == storage_.size()) {
    storage_.push_back(std::make_unique<Thread>());
    enabled_.emplace_back();
  }
  return *storage_[stored_++];
}

std::uint32_t Engine::take_slot() {
  if (!free_slots_.empty()) {
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    slots_.renew_reserve(slot);
    if (watcher_ != nullptr) {
      for (const Stack memory : {Slots::room_for_stack(slot), slots_.storage_of(slot)}) {
        watcher_->on_fresh_memory(memory.low, memory.high - memory.low);
      }
    }
    return slot;
  }
  if (occupants_.size() == kMaxLiveThreads) {
    give_up(Ending::limit, "the test has more than " + std::to_string(kMaxLiveThreads) +
                               " threads alive or unjoined at once; use fewer");
  }
  occupants_.push_back(nullptr);
  const auto count = static_cast<std::uint32_t>(occupants_.size());
  if (count > slots_.prepared()) {
    vitals_.slots_needed = std::max(vitals_.slots_needed, count);
    const bool prepared = [&] {
      const HomeStorage home;
      return slots_.prepare(count);
    }();
    if (!prepared) {
      give_up(Ending::limit, "the system has no room for another thread; raise `ulimit -v` or -u");
    }
  }
  return count - 1;
}

void Engine::free_slot(std::uint32_t slot) {
  if (occupants_[slot] != &removed_thread_) retired_.push_back(occupants_[slot]);
  occupants_[slot] = nullptr;
  free_slots_.push_back(slot);
}

}  // namespace stressmin
