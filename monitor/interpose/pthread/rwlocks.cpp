// pthread read-write locks. Like glibc's, they let a reader in while a writer waits, unless they
// are of the kind that prefers writers.

#include <algorithm>
#include <cerrno>

#include "monitor/engine/interceptor.hpp"
#include "monitor/interpose/primitives.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin {
namespace {

/// Laid over the start of a pthread_rwlock_t, which is zero in a free lock.
struct RwLock {
  WaitCondition for_writers;  // held by the writer, or closed by the readers
  WaitCondition for_readers;  // held by the writer, or closed by the writers that wait
  std::uint32_t readers;
  std::uint32_t waiting_writers;  // that go before any new reader

  [[nodiscard]] bool is_written_by(const Thread& thread) const {
    return !for_readers.is_open() && for_readers.holder() == thread.index;
  }

  void publish() {
    if (for_writers.is_open() || for_writers.holder() == kNone)
      waiting_writers == 0 ? for_readers.open() : for_readers.close();
    engine->condition_changed(for_writers);
    engine->condition_changed(for_readers);
  }
};

enum class Mode : std::uint8_t { read, write };

RwLock& state_of(pthread_rwlock_t* lock) { return *reinterpret_cast<RwLock*>(lock); }

WaitCondition& wait_condition_for(RwLock& lock, Mode mode) {
  return mode == Mode::read ? lock.for_readers : lock.for_writers;
}

void take(Thread& self, RwLock& lock, Mode mode) {
  if (mode == Mode::read) {
    ++lock.readers;
    lock.for_writers.close();
    self.read_locks.push_back(&lock);
  } else {
    lock.for_writers.close(self.index);
    lock.for_readers.close(self.index);
  }
  lock.publish();
}

int try_lock(pthread_rwlock_t* real, Mode mode, Caller caller) {
  Thread& self = *this_thread;
  RwLock& lock = state_of(real);
  engine->step(self, EventKind::try_lock, &lock, caller);
  engine->check_memory(&lock);
  const bool free = wait_condition_for(lock, mode).is_open();
  if (free) take(self, lock, mode);
  engine->emit(self, free ? 0 : kNone, 0, !free ? kFailed : mode == Mode::read ? kShared : 0);
  return free ? 0 : EBUSY;
}

int lock_until(pthread_rwlock_t* real, Mode mode, std::optional<Instant> deadline, Caller caller) {
  Thread& self = *this_thread;
  RwLock& lock = state_of(real);
  if (!deadline) return EINVAL;
  if (lock.is_written_by(self)) return EDEADLK;
  const bool goes_first =
      mode == Mode::write && real->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
  if (goes_first) {
    if (try_lock(real, mode, caller) == 0) return 0;
    ++lock.waiting_writers;
    lock.publish();
  }
  const bool taken =
      engine->await(self, mode == Mode::read ? EventKind::lock_shared : EventKind::lock, &lock,
                    caller, wait_condition_for(lock, mode), *deadline) == WaitResult::ready;
  engine->check_memory(&lock);
  if (goes_first) --lock.waiting_writers;
  taken ? take(self, lock, mode) : lock.publish();
  engine->emit(self);
  return taken ? 0 : ETIMEDOUT;
}

void unlock(pthread_rwlock_t* real, Caller caller) {
  Thread& self = *this_thread;
  RwLock& lock = state_of(real);
  engine->step(self, EventKind::unlock, &lock, caller);
  engine->check_memory(&lock);
  if (lock.is_written_by(self)) {
    lock.for_writers.open();
  } else if (const auto held = std::ranges::find(self.read_locks, &lock);
             held != self.read_locks.end()) {
    self.read_locks.erase(held);
    --lock.readers;
  } else {
    engine->endings().misuse(Fault::foreign_rwlock_unlock);
  }
  if (lock.readers == 0) lock.for_writers.open();
  lock.publish();
  engine->emit(self);
}

std::uint32_t entries_of(const Thread& self, void* lock) {
  return static_cast<RwLock*>(lock)->is_written_by(self)
             ? 1
             : static_cast<std::uint32_t>(std::ranges::count(self.read_locks, lock));
}

template <Mode TakenMode>
void retake(Thread& /*self*/, void* lock, Caller caller) {
  unlock(static_cast<pthread_rwlock_t*>(lock), caller);
  lock_until(static_cast<pthread_rwlock_t*>(lock), TakenMode, kNever, caller);
}

constexpr LockType kReadLockType{Operators::of(Operator::drop_lock), entries_of,
                                 retake<Mode::read>};
constexpr LockType kWriteLockType{Operators::of(Operator::drop_lock, Operator::share_lock),
                                  entries_of, retake<Mode::write>};

/// Calls `take_as` with the mode in which the lock is to be taken, unless a mutant drops it.
int lock_unless_dropped(pthread_rwlock_t* lock, Mode mode, Caller caller, auto take_as) {
  const std::optional<Operator> mutation = mutation_of_lock(
      *this_thread, lock, mode == Mode::read ? kReadLockType : kWriteLockType, caller);
  if (mutation == Operator::drop_lock) return 0;
  return take_as(mutation == Operator::share_lock ? Mode::read : mode);
}

int attempt(pthread_rwlock_t* lock, Mode mode, Caller caller) {
  return lock_unless_dropped(lock, mode, caller,
                             [&](Mode taken) { return try_lock(lock, taken, caller); });
}

int acquire(pthread_rwlock_t* lock, Mode mode, std::optional<Instant> deadline, Caller caller) {
  return lock_unless_dropped(lock, mode, caller,
                             [&](Mode taken) { return lock_until(lock, taken, deadline, caller); });
}

bool is_waited_for(const RwLock& lock) {
  return engine->has_waiters(&lock.for_writers) || engine->has_waiters(&lock.for_readers);
}

}  // namespace

#define STRESSMIN_RWLOCK_FUNCTIONS(name, mode)                                              \
  STRESSMIN_EXPORT int pthread_rwlock_##name(pthread_rwlock_t* lock) noexcept {             \
    if (this_thread == nullptr) return REAL(pthread_rwlock_##name)(lock);                   \
    return acquire(lock, mode, kNever, Caller::here());                                     \
  }                                                                                         \
  STRESSMIN_EXPORT int pthread_rwlock_try##name(pthread_rwlock_t* lock) noexcept {          \
    if (this_thread == nullptr) return REAL(pthread_rwlock_try##name)(lock);                \
    return attempt(lock, mode, Caller::here());                                             \
  }                                                                                         \
  STRESSMIN_EXPORT int pthread_rwlock_timed##name(pthread_rwlock_t* lock,                   \
                                                  const timespec* time) noexcept {          \
    if (this_thread == nullptr) return REAL(pthread_rwlock_timed##name)(lock, time);        \
    return acquire(lock, mode, kernel::deadline_at(CLOCK_REALTIME, *time), Caller::here()); \
  }                                                                                         \
  STRESSMIN_EXPORT int pthread_rwlock_clock##name(pthread_rwlock_t* lock, clockid_t clock,  \
                                                  const timespec* time) noexcept {          \
    if (this_thread == nullptr) return REAL(pthread_rwlock_clock##name)(lock, clock, time); \
    return acquire(lock, mode, kernel::deadline_at(clock, *time), Caller::here());          \
  }

STRESSMIN_RWLOCK_FUNCTIONS(rdlock, Mode::read)
STRESSMIN_RWLOCK_FUNCTIONS(wrlock, Mode::write)

STRESSMIN_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* real) noexcept {
  Thread* self = this_thread;
  if (self == nullptr) return REAL(pthread_rwlock_unlock)(real);
  if (!is_unlock_dropped(*self, real)) unlock(real, Caller::here());
  return 0;
}

STRESSMIN_EXPORT int pthread_rwlock_init(pthread_rwlock_t* real,
                                         const pthread_rwlockattr_t* attributes) noexcept {
  if (this_thread != nullptr && is_waited_for(state_of(real))) {
    engine->endings().misuse(Fault::init_busy_rwlock);
  }
  return REAL(pthread_rwlock_init)(real, attributes);
}

STRESSMIN_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t* real) noexcept {
  if (this_thread == nullptr) return REAL(pthread_rwlock_destroy)(real);
  step_to_destroy(*this_thread, real, Caller::here());
  if (!state_of(real).for_writers.is_open() || is_waited_for(state_of(real))) {
    engine->endings().misuse(Fault::destroy_busy_rwlock);
  }
  return 0;
}

}  // namespace stressmin
