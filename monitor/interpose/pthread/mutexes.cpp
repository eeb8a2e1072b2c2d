// pthread mutexes and conditions.

#include <cerrno>

#include "monitor/engine/mutex.hpp"
#include "monitor/interpose/primitives.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin {
namespace {

clockid_t clock_of(const pthread_cond_t& condition) {
  // Where glibc keeps the clock has changed between versions, so it is asked for a sample. The
  // engine leaves a condition's bytes as they were initialized.
  static constinit std::optional<pthread_cond_t> monotonic;
  if (!monotonic) {
    pthread_condattr_t attributes;
    ::pthread_condattr_init(&attributes);
    ::pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    REAL(pthread_cond_init)(&monotonic.emplace(), &attributes);
  }
  const auto has_bits = [](char sample, char own) { return (own & sample) == sample; };
  return std::ranges::equal(monotonic->__size, condition.__size, has_bits) ? CLOCK_MONOTONIC
                                                                           : CLOCK_REALTIME;
}

}  // namespace

int timed_lock(Thread& self, pthread_mutex_t& mutex, clockid_t clock, const timespec& time,
               Caller caller) {
  if (!kernel::can_time_waits(clock)) return EINVAL;
  if (const auto deadline = kernel::deadline_at(clock, time))
    return lock_mutex(self, mutex, caller, *deadline);
  return try_lock_mutex(self, mutex, caller) == 0 ? 0 : EINVAL;
}

int timed_wait(Thread& self, pthread_cond_t& condition, pthread_mutex_t& mutex, clockid_t clock,
               const timespec& time, Caller caller) {
  const std::optional<Instant> deadline = kernel::deadline_at(clock, time);
  if (!deadline || !kernel::can_time_waits(clock)) return EINVAL;
  return wait_on(self, &condition, mutex, caller, *deadline);
}

void step_to_destroy(Thread& self, const void* object, Caller caller) {
  engine->step_unless_alone(self, EventKind::destroy, object, caller);
  engine->check_memory(object);
  engine->emit(self);
}

int destroy_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller) {
  step_to_destroy(self, &mutex, caller);
  if (!mutex_in_use(mutex)) return REAL(pthread_mutex_destroy)(&mutex);
  if (mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK) return EBUSY;
  engine->endings().misuse(mutex.__data.__owner == self.id ? Fault::destroy_own_mutex
                                                           : Fault::destroy_busy_mutex);
}

void destroy_condition(Thread& self, pthread_cond_t& condition, Caller caller) {
  step_to_destroy(self, &condition, caller);
  if (engine->has_waiters(&condition)) {
    engine->endings().misuse(Fault::destroy_busy_condition);
  }
  mark_destroyed(condition);
}

STRESSMIN_EXPORT int pthread_mutex_init(pthread_mutex_t* mutex,
                                        const pthread_mutexattr_t* attributes) noexcept {
  if (Thread* self = this_thread) {
    engine->step_unless_alone(*self, EventKind::write, mutex, Caller::here());
    engine->emit(*self);
    if (mutex_in_use(*mutex)) engine->endings().misuse(Fault::init_busy_mutex);
  }
  const int error = REAL(pthread_mutex_init)(mutex, attributes);
  if (this_thread != nullptr && error == 0) note_initialized(*mutex);
  return error;
}

STRESSMIN_EXPORT int pthread_mutex_consistent(pthread_mutex_t* mutex) noexcept {
  return this_thread == nullptr ? REAL(pthread_mutex_consistent)(mutex)
                                : make_consistent(*this_thread, *mutex);
}

STRESSMIN_EXPORT int pthread_mutex_getprioceiling(const pthread_mutex_t* mutex,
                                                  int* ceiling) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_getprioceiling)(mutex, ceiling);
  const short* kept = ceiling_of(*const_cast<pthread_mutex_t*>(mutex));
  if (kept != nullptr) *ceiling = *kept;
  return kept == nullptr ? EINVAL : 0;
}

STRESSMIN_EXPORT int pthread_mutex_setprioceiling(pthread_mutex_t* mutex, int ceiling,
                                                  int* old) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_setprioceiling)(mutex, ceiling, old);
  short* kept = ceiling_of(*mutex);
  if (kept == nullptr || ceiling < ::sched_get_priority_min(SCHED_FIFO) ||
      ceiling > ::sched_get_priority_max(SCHED_FIFO))
    return EINVAL;
  if (old != nullptr) *old = *kept;
  *kept = static_cast<short>(ceiling);
  return 0;
}

STRESSMIN_EXPORT int pthread_mutex_destroy(pthread_mutex_t* mutex) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_destroy)(mutex);
  return destroy_mutex(*this_thread, *mutex, Caller::here());
}

STRESSMIN_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_lock)(mutex);
  return lock_mutex(*this_thread, *mutex, Caller::here());
}

STRESSMIN_EXPORT int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_trylock)(mutex);
  return try_lock_mutex(*this_thread, *mutex, Caller::here());
}

STRESSMIN_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex,
                                             const timespec* time) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_timedlock)(mutex, time);
  return timed_lock(*this_thread, *mutex, CLOCK_REALTIME, *time, Caller::here());
}

STRESSMIN_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                             const timespec* time) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_clocklock)(mutex, clock, time);
  return timed_lock(*this_thread, *mutex, clock, *time, Caller::here());
}

STRESSMIN_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (this_thread == nullptr) return REAL(pthread_mutex_unlock)(mutex);
  return unlock_mutex(*this_thread, *mutex, Caller::here());
}

STRESSMIN_EXPORT int pthread_cond_init(pthread_cond_t* condition,
                                       const pthread_condattr_t* attributes) noexcept {
  if (this_thread != nullptr && engine->has_waiters(condition)) {
    engine->endings().misuse(Fault::init_busy_condition);
  }
  return REAL(pthread_cond_init)(condition, attributes);
}

STRESSMIN_EXPORT int pthread_cond_destroy(pthread_cond_t* condition) noexcept {
  if (this_thread == nullptr) return REAL(pthread_cond_destroy)(condition);
  destroy_condition(*this_thread, *condition, Caller::here());
  return 0;
}

STRESSMIN_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (this_thread == nullptr) return REAL(pthread_cond_wait)(condition, mutex);
  return wait_on(*this_thread, condition, *mutex, Caller::here());
}

STRESSMIN_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                            const timespec* time) {
  if (this_thread == nullptr) return REAL(pthread_cond_timedwait)(condition, mutex, time);
  return timed_wait(*this_thread, *condition, *mutex, clock_of(*condition), *time, Caller::here());
}

STRESSMIN_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                            clockid_t clock, const timespec* time) {
  if (this_thread == nullptr) return REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
  return timed_wait(*this_thread, *condition, *mutex, clock, *time, Caller::here());
}

STRESSMIN_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (this_thread == nullptr) return REAL(pthread_cond_signal)(condition);
  notify_one(*this_thread, condition, Caller::here());
  return 0;
}

STRESSMIN_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (this_thread == nullptr) return REAL(pthread_cond_broadcast)(condition);
  notify_all(*this_thread, condition, Caller::here());
  return 0;
}

}  // namespace stressmin
