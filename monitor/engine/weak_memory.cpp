#include "monitor/engine/weak_memory.hpp"

#include <algorithm>

#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/unseen_work.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace {

/// The rest of a longer run is sequentially consistent, so that the race detector can check all of
/// the part that is not.
constexpr std::uint64_t kMostWeakSteps = 1 << 19;

}  // namespace

weak::Value WeakMemory::begin_atomic(Thread& self, weak::Access& access) {
  prepare_for_atomic(self, access);
  const std::span<const std::uint8_t> lags = run_.memory_model.begin(self.index, access);
  self.operation.lag = lags.size() == 1 ? 0 : choose_lag(self, lags);
  return run_.memory_model.value_at(self.operation.lag);
}

void WeakMemory::finish_load(const Thread& self, const weak::Access& access, MemoryOrder order) {
  const std::uint8_t lag = self.operation.lag;
  run_.memory_model.load(lag, with_dependency(access, order, run_.memory_model.value_at(lag)));
}

bool WeakMemory::finish_store(const Thread& self, const weak::Access& access, weak::Value value) {
  weak::Model& model = run_.memory_model;
  const std::uint8_t lag = self.operation.lag;
  if (access.kind == weak::Access::Kind::store) {
    model.store(lag, value, access.order);
  } else {
    model.update(lag, value, with_dependency(access, access.order, model.value_at(lag)));
  }
  if (self.is_silent()) model.publish();
  return lag == 0;
}

void WeakMemory::make_fence(Thread& self, MemoryOrder order) {
  weak::Access access{.order = order};
  prepare_for_atomic(self, access);
  run_.memory_model.fence(self.index, access.order);
}

void WeakMemory::prepare_for_atomic(Thread& self, weak::Access& access) {
  self.operation.is_modelled = true;
  weak::Model& model = run_.memory_model;
  // A stale value must never count towards the proof that a thread waits for ever.
  if (self.loop.is_suspected()) model.learn_all(self.index);
  const bool has_met_barrier = unseen_work.take(kBarrierForModel);
  if (has_met_barrier) {
    model.fence(self.index, MemoryOrder::acq_rel);
    model.note_hidden_choice();
  }
  const RacingRead race = std::exchange(self.racing_read, {});
  const bool has_raced = race.address != 0 && (race.is_volatile || has_met_barrier ||
                                               self.operation.kind == EventKind::fence);
  if (unseen_work.take(kMayOrder) | self.scopes.take_change() ||
      self.scopes.hide_from(kScheduler) || self.scopes.hide_from(kDetectors) ||
      self.has_met_unseen_code || has_raced || run_.may_have_aliases())
    model.assume_all(self.index);
  if (run_.plan->strengthenings.empty()) return;
  const StackHash place = resolver_.locate(self).stack_hash;
  for (const Strengthening& stronger : run_.plan->strengthenings) {
    if (stronger.place != place) continue;
    access.order = combined(access.order, stronger.order);
    access.failure_order = combined(access.failure_order, stronger.failure_order);
    model.fence(self.index, stronger.fence_before);
  }
}

std::uint8_t WeakMemory::choose_lag(Thread& self, std::span<const std::uint8_t> lags) {
  if (analysis_.has_unseen_code()) {
    status_.raise(Notice::weak_memory_unseen);
    return 0;
  }
  run_.weakness = Weakness::has_choices;
  const StackHash place = resolver_.locate(self).stack_hash;
  if (std::ranges::count(run_.plan->limits.fresh_places, place) > 0) return 0;
  const OpenChoice choice{
      OpenChoice::Kind::weak, static_cast<std::uint32_t>(lags.size()), {}, lags, place};
  const std::uint8_t lag = lags[run_.dispatcher.scheduler().choose(choice, run_)];
  if (lag == 0) return 0;
  ++run_.totals.weak_choices;
  run_.calls_overlapped = true;
  if (!recording_.is_active()) return lag;
  self.operation.stack_hash = place;
  recording_.note_choice(self, Choice::Kind::weak, lag);
  return lag;
}

/// A racing read can guard other data if it is volatile or a fence follows, unless it only begins
/// an update, as of a counter.
void WeakMemory::note_race(Thread& self) {
  const Operation& operation = self.operation;
  if (operation.kind == EventKind::write && operation.address == self.racing_read.address) {
    self.racing_read = {};
  } else if (operation.kind == EventKind::read && analysis_.listener()->has_just_raced() &&
             !self.racing_read.is_volatile) {
    self.racing_read = {operation.address, operation.address == self.volatile_address};
  }
}

/// On real processors, what is reached through a pointer is no older than the pointer.
MemoryOrder WeakMemory::with_dependency(const weak::Access& access, MemoryOrder order,
                                        weak::Value value) const {
  if (acquires(order) || access.size < sizeof(void*)) return order;
  const bool points = analysis_.is_pointer(static_cast<std::uint64_t>(value)) ||
                      analysis_.is_pointer(static_cast<std::uint64_t>(value >> 64));
  return points ? combined(order, MemoryOrder::acquire) : order;
}

void WeakMemory::note_operation(const Thread& self, std::uint64_t value) {
  weak::Model& model = run_.memory_model;
  const Operation& operation = self.operation;
  if (run_.totals.events - run_.events_of_set_up > kMostWeakSteps) {
    call_checks.reasons &= ~kForWeakMemory;
    return model.turn_off();
  }
  if (operation.is_modelled) {
    if (std::ranges::any_of(run_.plan->strengthenings, [&](const Strengthening& each) {
          return each.is_barrier && each.place == resolver_.locate(self).stack_hash;
        }))
      model.fence(self.index, MemoryOrder::seq_cst);
    return;
  }
  switch (operation.kind) {
    case EventKind::spawn: return model.learn_from(static_cast<ThreadIndex>(value), self.index);
    case EventKind::join:
      if (run_.finished(static_cast<ThreadIndex>(value)))
        model.learn_from(self.index, static_cast<ThreadIndex>(value));
      return;
    case EventKind::lock:
    case EventKind::lock_shared:
    case EventKind::try_lock: return model.acquire(self.index, operation.address);
    case EventKind::unlock: return model.release(self.index, operation.address);
    case EventKind::call_begin:
      // A call of a generated test is judged by all the calls that have returned before it.
      if (generated::objects_of(run_.plan->scenario) != nullptr) model.learn_all(self.index);
      return;
    case EventKind::start:
    case EventKind::finish:
    case EventKind::call_end:
    case EventKind::label_begin:
    case EventKind::label_end:
    case EventKind::free: return;
    default:
      model.assume_all(self.index);
      // In machine code these are full barriers, which a seq_cst fence elsewhere may pair with.
      if (operation.kind == EventKind::fence || is_atomic_access(operation.kind) ||
          is_system_call(operation.kind))
        model.fence(self.index, MemoryOrder::seq_cst);
      if (!has_object(operation.kind) || self.visibility == Visibility::alone) return;
      model.acquire(self.index, operation.address);
      model.release(self.index, operation.address);
  }
}

}  // namespace stressmin
