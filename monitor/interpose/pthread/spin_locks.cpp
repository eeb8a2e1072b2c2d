// pthread spin locks. A thread that waits for one is blocked, as at a mutex.

#include <cerrno>
#include <unordered_map>

#include "monitor/engine/interceptor.hpp"
#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

/// The lock's own word keeps glibc's values, by which a lock that was never initialized is taken.
constexpr int kFreeSpinLock = 1;
constinit RunLocal<std::unordered_map<const volatile void*, WaitCondition>, AtCheckpoint::is_copied>
    spin_locks;

WaitCondition& wait_condition_of(pthread_spinlock_t* lock) {
  WaitCondition& wait_condition = spin_locks->try_emplace(lock).first->second;
  if (wait_condition.is_open() != (*lock == kFreeSpinLock)) {
    wait_condition.is_open() ? wait_condition.close() : wait_condition.open();
    engine->condition_changed(wait_condition);
  }
  return wait_condition;
}

void take(const Thread& self, pthread_spinlock_t* lock, WaitCondition& wait_condition) {
  *lock = 0;
  wait_condition.close(self.index);
  engine->condition_changed(wait_condition);
}

void lock_spin_lock(Thread& self, pthread_spinlock_t* lock, Caller caller) {
  WaitCondition& wait_condition = wait_condition_of(lock);
  engine->await(self, EventKind::lock, const_cast<int*>(lock), caller, wait_condition);
  engine->check_memory(const_cast<int*>(lock));
  take(self, lock, wait_condition);
  engine->emit(self);
}

void unlock_spin_lock(Thread& self, pthread_spinlock_t* lock, Caller caller) {
  WaitCondition& wait_condition = wait_condition_of(lock);
  engine->step(self, EventKind::unlock, const_cast<int*>(lock), caller);
  engine->check_memory(const_cast<int*>(lock));
  // In glibc, to unlock is also a way to initialize.
  if (wait_condition.is_open() ||
      (wait_condition.holder() != self.index && wait_condition.holder() != kNone)) {
    engine->endings().misuse(Fault::foreign_spin_unlock);
  }
  *lock = kFreeSpinLock;
  wait_condition.open();
  engine->condition_changed(wait_condition);
  engine->emit(self);
}

constexpr LockType kSpinLockType{
    Operators::of(Operator::drop_lock),
    [](const Thread& self, void* lock) -> std::uint32_t {
      const WaitCondition& wait_condition = wait_condition_of(static_cast<int*>(lock));
      return !wait_condition.is_open() && wait_condition.holder() == self.index ? 1 : 0;
    },
    [](Thread& self, void* lock, Caller caller) {
      unlock_spin_lock(self, static_cast<int*>(lock), caller);
      lock_spin_lock(self, static_cast<int*>(lock), caller);
    }};

}  // namespace

STRESSMIN_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  Thread* self = this_thread;
  if (self == nullptr) return REAL(pthread_spin_lock)(lock);
  if (!mutation_of_lock(*self, const_cast<int*>(lock), kSpinLockType, Caller::here()))
    lock_spin_lock(*self, lock, Caller::here());
  return 0;
}

STRESSMIN_EXPORT int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  Thread* self = this_thread;
  if (self == nullptr) return REAL(pthread_spin_trylock)(lock);
  if (mutation_of_lock(*self, const_cast<int*>(lock), kSpinLockType, Caller::here())) return 0;
  WaitCondition& wait_condition = wait_condition_of(lock);
  engine->step(*self, EventKind::try_lock, const_cast<int*>(lock), Caller::here());
  engine->check_memory(const_cast<int*>(lock));
  const bool free = wait_condition.is_open();
  if (free) take(*self, lock, wait_condition);
  engine->emit(*self, free ? 0 : kNone, 0, free ? 0 : kFailed);
  return free ? 0 : EBUSY;
}

STRESSMIN_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  Thread* self = this_thread;
  if (self == nullptr) return REAL(pthread_spin_unlock)(lock);
  if (!is_unlock_dropped(*self, const_cast<int*>(lock)))
    unlock_spin_lock(*self, lock, Caller::here());
  return 0;
}

}  // namespace stressmin
