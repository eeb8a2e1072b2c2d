// What the engine tells the narrator of a recorded run.

#include "monitor/engine.hpp"

namespace stressmin {

void Engine::update_audience() {
  narrates_ = narrator_ && narrator_->is_on();
  has_audience_ = narrates_ || watcher_ != nullptr;
}

void Engine::narrate_pending(Thread& self) {
  const Places::Found place = narrator_->places().locate(self.caller, self.stack);
  self.place = place.index;
  self.operation.site = place.site;
  narrator_->observer().on_pending(self.index, self.caller.slot());
}

void Engine::narrate_opening(Thread& thread, std::uint8_t flags) {
  narrator_->open(thread, totals_.events, flags);
  narrator_->add_missed_block(heap_, thread.operation.address);
  const std::uint32_t slot = Slots::slot_with_stack_at(thread.operation.address);
  if (slot != thread.slot && slot < occupants_.size() && occupants_[slot] != nullptr) {
    narrator_->add_frame(*occupants_[slot], thread.operation.address);
  }
  if (&thread == current_) narrator_->enter_step();
}

/// A stack can be read only by its own thread, so each is located before it is left.
void Engine::narrate_switch(Thread& self, Thread& next, bool is_interruption) {
  if (!narrates_) narrate_pending(self);
  std::vector<Interruption>& listed = outcome_.run.interruptions;
  if (const std::uint32_t index = std::exchange(next.turn.interruption, kNone); index != kNone)
    listed[index].resumed_at = totals_.events;
  if (!is_interruption || listed.size() == Interruption::kMostListed ||
      (self.yielded && spinning(self.index)))
    return;
  self.turn.interruption = static_cast<std::uint32_t>(listed.size());
  listed.push_back({totals_.events});
}

void Engine::narrate_resuming(Thread& self) {
  if (!is_locating_) return narrator_->enter_step();
  narrate_pending(self);
  current_->fiber.resume();
}

void Engine::record_choice(const Thread& self, Choice::Kind kind, std::uint64_t value) {
  narrator_->observer().on_choice(
      {self.key, steps_of(self.index), value, self.operation.site, kind});
}

void Engine::record_decision(Thread& self, const Point& point, ThreadIndex choice) {
  if (choice == kNone || choice == default_choice(point, *this)) return;
  if (!narrates_) narrate_pending(self);
  const Choice::Kind kind = !enabled(choice)    ? Choice::Kind::timeout
                            : point.gives_way() ? Choice::Kind::successor
                                                : Choice::Kind::preemption;
  record_choice(self, kind, static_cast<std::uint64_t>(threads_[choice]->key));
}

/// A replay has no need of this. It lets the reducer follow the beginning of the run with a longer
/// turn.
void Engine::record_imposition(Thread& self, const Point& point, const Thread& due) {
  if (totals_.events < 8 * kMostEventsKept) record_decision(self, point, due.index);
}

void Engine::follow_windows(Thread& self) {
  const bool keeps = narrator_->keeper().keeps(totals_.events, self.operation);
  if (keeps == narrates_) return;
  narrator_->set_on(keeps);
  update_audience();
  if (!keeps) return;
  narrate_pending(self);
  for (Thread* thread : live_) narrator_->add_memory_of(*thread, slots_.storage_of(thread->slot));
}

void Engine::locate_all_threads() {
  if (!narrator_) {
    narrator_.emplace(*late_observer_, modules_, plan_->windows);
    for (const Thread* thread : threads_) late_observer_->on_thread({.key = thread->key});
    is_locating_ = true;
    for (Thread* thread : live_) {
      if (thread != current_ && thread->operation.kind != EventKind::start) thread->fiber.resume();
    }
    is_locating_ = false;
  }
  current_->place = narrator_->places().capture().index;
}

}  // namespace stressmin
