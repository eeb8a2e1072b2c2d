#include "monitor/engine/mutex.hpp"

#include <cerrno>
#include <cstring>

#include "monitor/engine/cancellation.hpp"
#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/interceptor.hpp"
#include "monitor/engine/leaf.hpp"

namespace stressmin {
namespace {

// Bits of glibc's __kind.
constexpr int kTypeBits = 3;
constexpr int kRobust = 16;
constexpr int kInherits = 32;
constexpr int kProtects = 64;
constexpr int kProcessShared = 128;
constexpr int kDestroyed = -1;

WaitCondition& wait_condition_of(pthread_mutex_t& mutex) {
  return reinterpret_cast<WaitCondition&>(mutex.__data.__lock);
}

const WaitCondition& wait_condition_of(const pthread_mutex_t& mutex) {
  return reinterpret_cast<const WaitCondition&>(mutex.__data.__lock);
}

/// Written beside the condition while the mutex is held, to tell it from stray bytes.
unsigned seal_of(const pthread_mutex_t& mutex, std::uint32_t generation) {
  return static_cast<unsigned>(
      (reinterpret_cast<std::uintptr_t>(&mutex) + generation) * kGoldenRatio >> 33 | 1);
}

/// What has become of the state that a robust mutex protects. It is kept in __spins.
enum Health : short { kHealthy, kOwnerDied, kNotRecoverable };

bool is_robust(const pthread_mutex_t& mutex) { return (mutex.__data.__kind & kRobust) != 0; }

[[gnu::always_inline]] inline void check_usable(const pthread_mutex_t& mutex) {
  engine->check_memory(&mutex);
  if ((mutex.__data.__kind & kProcessShared) == 0) [[likely]] {
    return;
  }
  if (mutex.__data.__kind == kDestroyed) engine->endings().misuse(Fault::use_of_destroyed_mutex);
  if (has_forked && engine->state().is_shared_memory(&mutex))
    engine->endings().give_up(Ending::unsupported, Diagnosis{Fault::mutex_shared_with_child});
}

/// The first word of a condition holds this once that is destroyed. glibc never sees the condition.
constexpr std::uint64_t kDestroyedCondition = 0xde57'707e'dc0d'de57;

void check_condition(const void* condition) {
  engine->check_memory(condition);
  if (cpu::peek(reinterpret_cast<std::uintptr_t>(condition), sizeof kDestroyedCondition) ==
      kDestroyedCondition)
    engine->endings().misuse(Fault::use_of_destroyed_condition);
}

/// Returns the error that goes with a robust mutex.
int take(Thread& self, pthread_mutex_t& mutex) {
  int error = 0;
  if (is_robust(mutex)) [[unlikely]] {
    if (mutex.__data.__spins == kNotRecoverable) return ENOTRECOVERABLE;
    if (mutex.__data.__spins == kOwnerDied) error = EOWNERDEAD;
    self.robust_mutexes.push_back(&mutex);
  }
  ++self.mutexes;
  wait_condition_of(mutex).close(self.index);
  mutex.__data.__owner = self.id;
  mutex.__data.__nusers = seal_of(mutex, engine->state_for_a_leaf().generation);
  engine->condition_changed(wait_condition_of(mutex));
  return error;
}

void give_back(Thread& self, pthread_mutex_t& mutex) {
  if (is_robust(mutex)) [[unlikely]] {
    if (mutex.__data.__spins == kOwnerDied) mutex.__data.__spins = kNotRecoverable;
    std::erase(self.robust_mutexes, &mutex);
  }
  --self.mutexes;
  wait_condition_of(mutex).open();
  mutex.__data.__owner = 0;
  mutex.__data.__nusers = 0;
  engine->condition_changed(wait_condition_of(mutex));
}

/// Returns an error code, or ends the run, unless the thread holds the mutex.
int check_holder(const Thread& self, const pthread_mutex_t& mutex, Fault misuse) {
  check_usable(mutex);
  if (holds_mutex(self, mutex)) return 0;
  if (mutex_type(mutex) == PTHREAD_MUTEX_NORMAL &&
      (mutex.__data.__kind & (kRobust | kInherits)) == 0)
    engine->endings().misuse(misuse);
  return EPERM;
}

/// A destroyed mutex has all bits of its kind set.
[[gnu::always_inline]] inline bool may_be_leaf(const pthread_mutex_t& mutex, Caller caller) {
  return countdown.steps != 0 && caller && (mutex.__data.__kind & (kRobust | kProcessShared)) == 0;
}

[[gnu::noinline, gnu::flatten]] int lock_in_engine(Thread& self, pthread_mutex_t& mutex,
                                                   Caller caller, Instant deadline) {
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
  const int error = taken ? take(self, mutex) : ETIMEDOUT;
  engine->emit(self, 0, 0, error == ENOTRECOVERABLE ? kFailed : 0);
  engine->start_countdown(self);
  return error;
}

[[gnu::noinline, gnu::flatten]] int unlock_in_engine(Thread& self, pthread_mutex_t& mutex,
                                                     Caller caller) {
  engine->step(self, EventKind::unlock, &mutex, caller);
  const int error = check_holder(self, mutex, Fault::foreign_mutex_unlock);
  if (error == 0 && mutex.__data.__count > 0) {
    --mutex.__data.__count;
  } else if (error == 0) {
    give_back(self, mutex);
  }
  engine->emit(self, 0, 0, error == 0 ? 0 : kFailed);
  engine->start_countdown(self);
  return error;
}

constexpr LockType kMutexType{Operators::of(Operator::drop_lock),
                              [](const Thread& self, void* lock) {
                                const auto& mutex = *static_cast<pthread_mutex_t*>(lock);
                                return holds_mutex(self, mutex) ? mutex.__data.__count + 1 : 0;
                              },
                              [](Thread& self, void* lock, Caller caller) {
                                unlock_mutex(self, *static_cast<pthread_mutex_t*>(lock), caller);
                                lock_mutex(self, *static_cast<pthread_mutex_t*>(lock), caller);
                              }};

}  // namespace

int lock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller, Instant deadline) {
  if (mutation_of_lock(self, &mutex, kMutexType, caller)) return 0;
  if (may_be_leaf(mutex, caller) && wait_condition_of(mutex).is_open() &&
      leaf::take_lock_step(EventKind::lock, &mutex, caller))
    return take(self, mutex);
  return lock_in_engine(self, mutex, caller, deadline);
}

int try_lock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller) {
  if (mutation_of_lock(self, &mutex, kMutexType, caller)) return 0;
  engine->step(self, EventKind::try_lock, &mutex, caller);
  check_usable(mutex);
  int result = 0;
  if (wait_condition_of(mutex).is_open()) {
    result = take(self, mutex);
  } else if (holds_mutex(self, mutex) && mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE) {
    ++mutex.__data.__count;
  } else {
    result = EBUSY;
  }
  const bool holds = result == 0 || result == EOWNERDEAD;
  engine->emit(self, holds ? mutex.__data.__count : kNone, 0, holds ? 0 : kFailed);
  engine->start_countdown(self);
  return result;
}

int unlock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller) {
  if (is_unlock_dropped(self, &mutex)) return 0;
  if (!may_be_leaf(mutex, caller) || !holds_mutex(self, mutex) || mutex.__data.__count > 0 ||
      !leaf::take_lock_step(EventKind::unlock, &mutex, caller))
    return unlock_in_engine(self, mutex, caller);
  give_back(self, mutex);
  return 0;
}

bool mutex_in_use(const pthread_mutex_t& mutex) {
  const RunState& run = engine->state();
  const bool is_sealed = mutex.__data.__nusers == seal_of(mutex, run.generation) ||
                         mutex.__data.__nusers == seal_of(mutex, run.saved_generation);
  return engine->has_waiters(&mutex) || (!wait_condition_of(mutex).is_open() && is_sealed);
}

bool holds_mutex(const Thread& self, const pthread_mutex_t& mutex) {
  return !wait_condition_of(mutex).is_open() && wait_condition_of(mutex).holder() == self.index;
}

int mutex_type(const pthread_mutex_t& mutex) {
  const int type = mutex.__data.__kind & kTypeBits;
  return type == PTHREAD_MUTEX_ADAPTIVE_NP ? PTHREAD_MUTEX_NORMAL : type;
}

int wait_on(Thread& self, const void* condition, pthread_mutex_t& mutex, Caller caller,
            Instant deadline, WaitStyle style) {
  // To wait without the mutex would only break a rule, so a mutant takes it here at the latest.
  if (interceptor != nullptr && interceptor->meet_wait(self, &mutex)) lock_mutex(self, mutex, {});
  engine->step(self, EventKind::wait, condition, caller);
  check_condition(condition);
  if (const int error = check_holder(self, mutex, Fault::wait_without_mutex); error != 0) {
    engine->emit(self, 0, 0, kFailed);
    return error;
  }
  // __count holds the entries beyond the first. With any of those, glibc keeps the mutex locked.
  const bool is_posix = style == WaitStyle::posix;
  const bool keeps_mutex = is_posix && mutex.__data.__count > 0;
  const unsigned entries = keeps_mutex ? 0 : std::exchange(mutex.__data.__count, 0);
  if (!keeps_mutex) {
    give_back(self, mutex);
    for (unsigned entry = 0; entry <= entries; ++entry)
      engine->analysis().note_implied(self, EventKind::unlock, &mutex);
  }
  const bool spurious = engine->is_spurious(self, &NondeterminismOptions::spurious_wakeups);
  engine->emit(self, 0, 0, spurious ? kSpurious : 0);
  if (EventRecorder* recorder = engine->recorder();
      recorder != nullptr && !self.is_silent() && !keeps_mutex)
    recorder->event().value = reinterpret_cast<std::uintptr_t>(&mutex);

  WaitResult result = is_posix && is_cancel_due(self) ? WaitResult::interrupted : WaitResult::ready;
  const bool sleeps = !spurious && result == WaitResult::ready;
  if (sleeps) {
    if (!keeps_mutex) self.wait.condition_after_wake = &wait_condition_of(mutex);
    result = engine->sleep(self, keeps_mutex ? EventKind::wake : EventKind::reenter, &mutex, caller,
                           condition, deadline, is_posix ? kByCancel : kNoInterrupt);
    if (result != WaitResult::ready || keeps_mutex) engine->emit(self);
  }
  int error = 0;
  if (!keeps_mutex) {
    if (!sleeps || result != WaitResult::ready)
      engine->await(self, EventKind::reenter, &mutex, caller, wait_condition_of(mutex));
    check_usable(mutex);
    error = take(self, mutex);
    mutex.__data.__count = entries;
    engine->emit(self);
    for (unsigned entry = 0; entry < entries; ++entry)
      engine->analysis().note_implied(self, EventKind::lock, &mutex);
  }
  if (result == WaitResult::interrupted) cancellation_point(self, caller);
  engine->start_countdown(self);
  return error == 0 && result == WaitResult::timed_out ? ETIMEDOUT : error;
}

void abandon_robust_mutexes(Thread& self) {
  while (!self.robust_mutexes.empty()) {
    pthread_mutex_t& mutex = *self.robust_mutexes.back();
    engine->step(self, EventKind::unlock, &mutex, {});
    mutex.__data.__count = 0;
    give_back(self, mutex);
    mutex.__data.__spins = kOwnerDied;
    engine->emit(self);
  }
}

int make_consistent(const Thread& self, pthread_mutex_t& mutex) {
  if (!is_robust(mutex) || mutex.__data.__spins != kOwnerDied || !holds_mutex(self, mutex))
    return EINVAL;
  mutex.__data.__spins = kHealthy;
  return 0;
}

void note_initialized(pthread_mutex_t& mutex) {
  constexpr int kCeilingShift = 19;  // in glibc's lock word, which the engine needs for itself
  if (short* ceiling = ceiling_of(mutex))
    *ceiling = static_cast<short>(std::exchange(mutex.__data.__lock, 0) >> kCeilingShift);
}

short* ceiling_of(pthread_mutex_t& mutex) {
  return (mutex.__data.__kind & kProtects) != 0 ? &mutex.__data.__spins : nullptr;
}

void mark_destroyed(pthread_cond_t& condition) {
  std::memcpy(&condition, &kDestroyedCondition, sizeof kDestroyedCondition);
}

void notify_one(Thread& self, const void* condition, Caller caller) {
  if (mutation_at(self, kOperatorsOfANotify, caller)) return;
  engine->step(self, EventKind::notify, condition, caller);
  check_condition(condition);
  engine->emit(self, engine->wake_one(self, condition));
  engine->start_countdown(self);
}

void notify_all(Thread& self, const void* condition, Caller caller) {
  if (const std::optional<Operator> mutation = mutation_at(self, kOperatorsOfABroadcast, caller)) {
    if (mutation == Operator::notify_one) notify_one(self, condition, caller);
    return;
  }
  engine->step(self, EventKind::notify_all, condition, caller);
  check_condition(condition);
  engine->emit(self, engine->wake_all(condition));
  engine->start_countdown(self);
}

}  // namespace stressmin
