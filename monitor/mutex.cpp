#include "monitor/mutex.hpp"

#include <cerrno>
#include <cstring>

#include "monitor/context/cpu.hpp"
#include "monitor/engine.hpp"

namespace stressmin {
namespace {

// Bits of glibc's __kind.
constexpr int kTypeBits = 3;
constexpr int kRobust = 16;
constexpr int kDestroyed = -1;

WaitCondition& wait_condition_of(pthread_mutex_t& mutex) {
  return reinterpret_cast<WaitCondition&>(mutex.__data.__lock);
}

const WaitCondition& wait_condition_of(const pthread_mutex_t& mutex) {
  return reinterpret_cast<const WaitCondition&>(mutex.__data.__lock);
}

/// Written beside the condition while the mutex is held, to tell it from stray bytes.
int seal_of(const pthread_mutex_t& mutex) {
  return static_cast<int>(
      (reinterpret_cast<std::uintptr_t>(&mutex) + engine->plan().schedule.seed) * kGoldenRatio >>
          33 |
      1);
}

[[noreturn, gnu::noinline]] void refuse_robust_mutex() {
  engine->give_up(Ending::unsupported, Diagnosis{Fault::robust_mutex});
}

[[gnu::always_inline]] inline void check_usable(const pthread_mutex_t& mutex) {
  engine->check_memory(&mutex);
  if (mutex.__data.__kind == kDestroyed) engine->misuse(Fault::use_of_destroyed_mutex);
  if ((mutex.__data.__kind & kRobust) != 0) refuse_robust_mutex();
}

/// The first word of a condition holds this once that is destroyed. glibc never sees the condition.
constexpr std::uint64_t kDestroyedCondition = 0xde57'707e'dc0d'de57;

void check_condition(const void* condition) {
  engine->check_memory(condition);
  if (cpu::peek(reinterpret_cast<std::uintptr_t>(condition), sizeof kDestroyedCondition) ==
      kDestroyedCondition)
    engine->misuse(Fault::use_of_destroyed_condition);
}

void take(Thread& self, pthread_mutex_t& mutex) {
  ++self.mutexes;
  wait_condition_of(mutex).close(self.index);
  mutex.__data.__owner = seal_of(mutex);
  engine->condition_changed(wait_condition_of(mutex));
}

void give_back(Thread& self, pthread_mutex_t& mutex) {
  --self.mutexes;
  wait_condition_of(mutex).open();
  mutex.__data.__owner = 0;
  engine->condition_changed(wait_condition_of(mutex));
}

/// Returns an error code, or ends the run, unless the thread holds the mutex.
int check_holder(const Thread& self, const pthread_mutex_t& mutex, Fault misuse) {
  check_usable(mutex);
  if (holds_mutex(self, mutex)) return 0;
  if (mutex_type(mutex) == PTHREAD_MUTEX_NORMAL) engine->misuse(misuse);
  return EPERM;
}

}  // namespace

[[gnu::flatten]] int lock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller,
                                Instant deadline) {
  engine->check_memory(&mutex);
  if (holds_mutex(self, mutex) && mutex_type(mutex) != PTHREAD_MUTEX_NORMAL) {
    engine->step(self, EventKind::lock, &mutex, caller);
    const bool recursive = mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE;
    if (recursive) ++mutex.__data.__count;
    engine->emit(self, mutex.__data.__count, 0, recursive ? 0 : kFailed);
    return recursive ? 0 : EDEADLK;
  }
  const bool taken = engine->await(self, EventKind::lock, &mutex, caller, wait_condition_of(mutex),
                                   deadline) == WaitResult::ready;
  check_usable(mutex);
  if (taken) take(self, mutex);
  engine->emit(self);
  return taken ? 0 : ETIMEDOUT;
}

int try_lock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller) {
  engine->step(self, EventKind::try_lock, &mutex, caller);
  check_usable(mutex);
  int result = 0;
  if (wait_condition_of(mutex).is_open()) {
    take(self, mutex);
  } else if (holds_mutex(self, mutex) && mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE) {
    ++mutex.__data.__count;
  } else {
    result = EBUSY;
  }
  engine->emit(self, result == 0 ? mutex.__data.__count : kNone, 0, result == 0 ? 0 : kFailed);
  return result;
}

[[gnu::flatten]] int unlock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller) {
  engine->step(self, EventKind::unlock, &mutex, caller);
  const int error = check_holder(self, mutex, Fault::foreign_mutex_unlock);
  if (error == 0 && mutex.__data.__count > 0) {
    --mutex.__data.__count;
  } else if (error == 0) {
    give_back(self, mutex);
  }
  engine->emit(self, 0, 0, error == 0 ? 0 : kFailed);
  return error;
}

bool mutex_in_use(const pthread_mutex_t& mutex) {
  return engine->has_waiters(&mutex) ||
         (!wait_condition_of(mutex).is_open() && mutex.__data.__owner == seal_of(mutex));
}

bool holds_mutex(const Thread& self, const pthread_mutex_t& mutex) {
  return !wait_condition_of(mutex).is_open() && wait_condition_of(mutex).holder() == self.index;
}

int mutex_type(const pthread_mutex_t& mutex) {
  const int type = mutex.__data.__kind & kTypeBits;
  return type == PTHREAD_MUTEX_ADAPTIVE_NP ? PTHREAD_MUTEX_NORMAL : type;
}

int wait_on(Thread& self, const void* condition, pthread_mutex_t& mutex, Caller caller,
            Instant deadline) {
  engine->step(self, EventKind::wait, condition, caller);
  check_condition(condition);
  if (const int error = check_holder(self, mutex, Fault::wait_without_mutex); error != 0) {
    engine->emit(self, 0, 0, kFailed);
    return error;
  }
  // __count holds the entries beyond the first. A waiter gives them all up, as in a monitor.
  const unsigned entries = std::exchange(mutex.__data.__count, 0);
  give_back(self, mutex);
  for (unsigned entry = 0; entry <= entries; ++entry)
    engine->analysis().note_implied(self, EventKind::unlock, &mutex);
  const bool spurious = engine->is_spurious(self, &NondeterminismOptions::spurious_wakeups);
  engine->emit(self, 0, 0, spurious ? kSpurious : 0);
  if (EventRecorder* recorder = engine->recorder(); recorder != nullptr && !self.is_silent())
    recorder->event().value = reinterpret_cast<std::uintptr_t>(&mutex);
  bool notified = true;
  if (!spurious) {
    self.wait.condition_after_wake = &wait_condition_of(mutex);
    notified = engine->sleep(self, EventKind::reenter, &mutex, caller, condition, deadline) ==
               WaitResult::ready;
    if (!notified) engine->emit(self);
  }
  if (spurious || !notified)
    engine->await(self, EventKind::reenter, &mutex, caller, wait_condition_of(mutex));
  check_usable(mutex);
  take(self, mutex);
  mutex.__data.__count = entries;
  engine->emit(self);
  for (unsigned entry = 0; entry < entries; ++entry)
    engine->analysis().note_implied(self, EventKind::lock, &mutex);
  return notified ? 0 : ETIMEDOUT;
}

void mark_destroyed(pthread_cond_t& condition) {
  std::memcpy(&condition, &kDestroyedCondition, sizeof kDestroyedCondition);
}

void notify_one(Thread& self, const void* condition, Caller caller) {
  engine->step(self, EventKind::notify, condition, caller);
  check_condition(condition);
  engine->emit(self, engine->wake_one(self, condition));
}

void notify_all(Thread& self, const void* condition, Caller caller) {
  engine->step(self, EventKind::notify_all, condition, caller);
  check_condition(condition);
  engine->emit(self, engine->wake_all(condition));
}

}  // namespace stressmin
