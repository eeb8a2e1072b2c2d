#include "search/dpor/lap_watcher.hpp"

#include <algorithm>

#include "trace/hash.hpp"

namespace stressmin::dpor {
namespace {

/// A longer lap is left to the engine's own analyses of loops.
constexpr std::size_t kLongestLap = 32;

/// A loop that counts is parked after so many laps. One that yields is more likely to be a wait.
constexpr std::uint32_t kLapsOfALoop = 8;
constexpr std::uint32_t kLapsOfAYieldingLoop = 3;

bool gives_time(EventKind kind) {
  return kind == EventKind::yield || kind == EventKind::sleep || kind == EventKind::wait;
}

bool is_temporary(const Operation& operation, const Threads& threads) {
  return is_plain_access(operation.kind) &&
         threads.owner_of_stack(operation.address) == threads.running();
}

Touch polled_by(const Operation& operation) {
  const bool polls = accesses_memory(operation.kind) || operation.kind == EventKind::try_lock ||
                     (operation.kind == EventKind::acquire && operation.awaits == 0) ||
                     is_system_call(operation.kind);
  return {operation.address, polls ? std::max(operation.size, 1U) : 0, Touch::Mode::read};
}

}  // namespace

void LapWatcher::arrive(const Point& point, const Threads& threads) {
  if (!point.can_continue) return;
  const Operation& operation = threads.pending(point.thread);
  Laps& own = laps_[point.thread];
  Arrival now{.key = mix(mix(static_cast<std::uint64_t>(operation.location_id), operation.address),
                         static_cast<std::uint64_t>(operation.kind)),
              .inputs = own.inputs,
              .locks = own.locks,
              .yields = gives_time(operation.kind),
              .unlocked = operation.kind == EventKind::unlock ? operation.address : 0,
              .polled = polled_by(operation)};
  if (point.waiting) {
    own.arrivals.push_back(now);
    waiting_ |= mask_of(point.thread);
    return park(point.thread, true);
  }
  if (is_temporary(operation, threads) || is_structural(operation.kind)) return;
  if (own.arrivals.size() == 2 * kLongestLap)
    own.arrivals.erase(own.arrivals.begin(), own.arrivals.begin() + kLongestLap);
  const auto last =
      std::ranges::find(own.arrivals.rbegin(), own.arrivals.rend(), now.key, &Arrival::key);
  const bool is_known = std::ranges::binary_search(known_polls_, operation.location_id);
  own.spins_on = own.is_released && last != own.arrivals.rend();
  if (last == own.arrivals.rend()) {
    if (is_known && !own.is_released) now.state = threads.hash_of_state();
    return own.arrivals.push_back(now);
  }

  const std::span<const Arrival> lap(last.base() - 1, own.arrivals.end());
  for (const Arrival& each : lap) now.lap = mix(now.lap, each.key);
  now.laps = now.lap == last->lap ? last->laps + 1 : 1;
  // A thread must not be parked with a lock that it gives up elsewhere in its lap.
  const bool may_park = !own.is_released && own.locks == last->locks &&
                        std::ranges::min(lap, {}, &Arrival::locks).locks == own.locks;
  if (may_park && (is_known || now.laps > 1)) now.state = threads.hash_of_state();
  const bool is_same = now.state != 0 && now.state == last->state && now.inputs == last->inputs;
  const bool is_long =
      now.laps >=
      (std::ranges::any_of(lap, &Arrival::yields) ? kLapsOfAYieldingLoop : kLapsOfALoop);
  if (!may_park || !(is_same || is_long)) return own.arrivals.push_back(now);
  if (is_same && !is_known) new_poll_ = operation.location_id;
  own.arrivals.erase(own.arrivals.begin(), last.base() - 1);
  own.parked_at = operation.location_id;
  park(point.thread, !is_same);
}

void LapWatcher::park(ThreadIndex thread, bool is_loose) {
  parked_ |= mask_of(thread);
  if (is_loose) loose_ |= mask_of(thread);
  // A lap that has read an old value might end at the next try.
  if (laps_[thread].has_lagged) stale_ |= mask_of(thread);
}

bool LapWatcher::may_end_by_itself(ThreadIndex thread) const {
  return (loose_ & ~waiting_ & mask_of(thread)) != 0 &&
         !std::ranges::binary_search(known_polls_, endless_place(thread));
}

bool LapWatcher::has_hidden_a_lock() const {
  for (ThreadIndex thread = 0; thread < laps_.size(); ++thread) {
    if ((parked_ & mask_of(thread)) == 0) continue;
    for (const Arrival& arrival : laps_[thread].arrivals) {
      const auto has_tried = [&](const Laps& other) {
        return &other != &laps_[thread] &&
               std::ranges::count(other.tried_locks, arrival.unlocked) > 0;
      };
      if (std::ranges::any_of(laps_, has_tried)) return true;
    }
  }
  return false;
}

void LapWatcher::release(ThreadIndex thread) {
  for (ThreadMask* set : {&parked_, &stale_, &loose_, &waiting_}) *set &= ~mask_of(thread);
  laps_[thread].is_released = true;
}

void LapWatcher::note_event(const AnalysisEvent& event, const Threads& threads) {
  Laps& own = laps_[event.thread];
  const bool failed = (event.flags & kFailed) != 0;
  own.has_lagged |= event.lag != 0 || (event.flags & kSpurious) != 0;
  if (event.kind == EventKind::try_lock && std::ranges::count(own.tried_locks, event.address) == 0)
    own.tried_locks.push_back(event.address);
  if (takes_lock(event.kind) || event.kind == EventKind::reenter ||
      event.kind == EventKind::unlock) {
    if (failed) return;
    own.locks += event.kind == EventKind::unlock ? -1 : 1;
    return note_write(event.thread, {event.address}, true);
  }
  switch (event.kind) {
    case EventKind::clock:
    case EventKind::timeout:
    case EventKind::wake: return note_input(event.thread);
    case EventKind::read:
    case EventKind::atomic_load:
    case EventKind::fence:
    case EventKind::yield:
    case EventKind::sleep:
    case EventKind::wait:
    case EventKind::notify:
    case EventKind::notify_all: return;
    default: break;
  }
  if (is_call_edge(event.kind) || failed || event.visibility == Visibility::implied ||
      (event.kind == EventKind::atomic_update && (event.flags & kUnchanged) != 0))
    return;
  note_write(event.thread, {event.address, std::max(event.size, 1U)}, false);
  if (!is_temporary(event, threads)) note_effect(event.thread);
}

void LapWatcher::note_effect(ThreadIndex thread) {
  Laps& own = laps_[thread];
  own.arrivals.clear();
  own.is_released = own.spins_on = own.has_lagged = false;
}

void LapWatcher::note_write(ThreadIndex writer, const Touch& touch, bool is_of_a_lock) {
  for (ThreadIndex thread = 0; thread < laps_.size(); ++thread) {
    const auto is_changed = [&](const Arrival& arrival) {
      return arrival.polled.size != 0 && conflict(arrival.polled, touch);
    };
    if (thread == writer || std::ranges::none_of(laps_[thread].arrivals, is_changed)) continue;
    if ((parked_ & mask_of(thread)) != 0) {
      stale_ |= mask_of(thread);
    } else if (is_of_a_lock) {
      // Two threads that try each other's locks can go on like that for ever.
      note_input(thread);
    } else {
      note_effect(thread);
    }
  }
}

}  // namespace stressmin::dpor
