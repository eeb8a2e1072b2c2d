#include "harness/worker/surveyor.hpp"

#include <algorithm>

#include "monitor/engine/engine.hpp"

namespace stressmin {
namespace {

struct TakenLock {
  ThreadIndex thread;
  const void* lock;
  StackHash place;
};

constinit RunLocal<std::vector<TakenLock>, AtCheckpoint::is_copied> taken_locks;

auto latest_taking(const Thread& self, const void* lock) {
  return std::find_if(taken_locks->rbegin(), taken_locks->rend(), [&](const TakenLock& each) {
    return each.thread == self.index && each.lock == lock;
  });
}

std::uint64_t key_of(StackHash place, Operators operators, bool is_alone, bool is_waited_under) {
  return static_cast<std::uint64_t>(place) << 32 | operators.bits << 2 | (is_alone ? 2 : 0) |
         (is_waited_under ? 1 : 0);
}

}  // namespace

std::optional<Operator> Surveyor::meet(Thread& self, Operators allowed, Caller caller) {
  note(self, allowed, caller);
  return std::nullopt;
}

std::optional<Operator> Surveyor::meet_lock(Thread& self, void* lock, const LockType& type,
                                            Caller caller) {
  const StackHash place = note(self, type.operators, caller);
  // An earlier attempt may have failed.
  if (type.entries(self, lock) == 0) meet_unlock(self, lock);
  const InterpositionOff interposition_off;
  taken_locks->push_back({self.index, lock, place});
  return std::nullopt;
}

bool Surveyor::meet_unlock(Thread& self, void* lock) {
  if (const auto taken = latest_taking(self, lock); taken != taken_locks->rend())
    taken_locks->erase(std::next(taken).base());
  return false;
}

bool Surveyor::meet_wait(Thread& self, void* mutex) {
  const auto taken = latest_taking(self, mutex);
  if (taken != taken_locks->rend() && is_new(key_of(taken->place, {}, false, true))) {
    const Arrival arrival{.place = taken->place, .is_waited_under = true};
    log_.append({&arrival, 1});
  }
  return false;
}

StackHash Surveyor::note(const Thread& self, Operators allowed, Caller caller) {
  const StackHash place = engine->resolver().stack_hash_of(caller, self.stack);
  const bool is_alone = engine->threads().is_alone();
  if (!caller || !is_new(key_of(place, allowed, is_alone, false))) return place;
  const InterpositionOff interposition_off;
  Arrival arrival{place, allowed, is_alone};
  std::array<StackFrame, kDepthOfAPlace> buffer;
  LoadedModules& modules = engine->modules();
  for (const StackFrame& frame : unwind(caller, buffer)) {
    const std::uint32_t module = modules.find(frame.return_address);
    if (module == kNone) break;
    arrival.frames[arrival.depth++] = {module, frame.return_address - modules.all()[module].bias};
  }
  log_.append({&arrival, 1});
  return place;
}

bool Surveyor::is_new(std::uint64_t key) {
  if (known_.contains(key) || log_.overflowed) return false;
  const InterpositionOff interposition_off;
  for (const Arrival& each : log_.items().subspan(std::exchange(read_, log_.items().size())))
    known_.insert(key_of(each.place, each.operators, each.is_alone, each.is_waited_under));
  return !known_.contains(key);
}

}  // namespace stressmin
