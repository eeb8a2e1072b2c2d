// POSIX semaphores and barriers.

#include <semaphore.h>

#include <cerrno>
#include <climits>

#include "monitor/engine/cancellation.hpp"
#include "monitor/engine/interceptor.hpp"
#include "monitor/interpose/primitives.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin {
namespace {

/// This is laid over a sem_t. The permits are where glibc has them, so sem_init and sem_getvalue
/// work.
struct Semaphore {
  std::uint32_t permits;
  WaitCondition wait_condition;

  void publish() {
    permits == 0 ? wait_condition.close() : wait_condition.open();
    engine->condition_changed(wait_condition);
  }
};

/// Laid over a pthread_barrier_t, with `size` where pthread_barrier_init puts it.
struct Barrier {
  std::uint32_t arrived;
  std::uint32_t unused;
  std::uint32_t size;
};

Semaphore& state_of(sem_t* semaphore) { return *reinterpret_cast<Semaphore*>(semaphore); }

int finish_acquire(Thread& self, Semaphore& semaphore, bool acquired, int error) {
  engine->check_memory(&semaphore);
  if (acquired) --semaphore.permits;
  semaphore.publish();
  engine->emit(self, semaphore.permits, sizeof semaphore.permits, acquired ? 0 : kFailed);
  return with_errno(acquired ? 0 : error);
}

int acquire_until(sem_t* real, std::optional<Instant> deadline, Caller caller) {
  if (!deadline) return with_errno(EINVAL);
  Thread& self = *this_thread;
  Semaphore& semaphore = state_of(real);
  for (;;) {
    cancellation_point(self, caller);
    semaphore.publish();
    const WaitResult result = engine->await(self, EventKind::acquire, &semaphore, caller,
                                            semaphore.wait_condition, *deadline, kByEither);
    if (result != WaitResult::interrupted)
      return finish_acquire(self, semaphore, result == WaitResult::ready, ETIMEDOUT);
    engine->emit(self);
    cancellation_point(self, caller);
    if (!self.restarts_call || *deadline != kNever) return with_errno(EINTR);
  }
}

/// A semaphore that other processes can use too stays glibc's, on top of the model's futex.
bool is_glibcs(const sem_t* real) {
  return this_thread == nullptr || engine->state().is_shared_memory(real);
}

int use_glibcs(const sem_t* real, EventKind kind, Caller caller, auto use) {
  Thread* self = this_thread;
  if (self == nullptr) return use();
  engine->step(*self, kind, real, caller);
  engine->emit(*self);
  const int result = use();
  if (result == 0) engine->analysis().note_implied(*self, EventKind::acquire, real);
  self->loop.took_input = true;
  return result;
}

}  // namespace

STRESSMIN_EXPORT int sem_wait(sem_t* real) {
  if (is_glibcs(real))
    return use_glibcs(real, EventKind::acquire, Caller::here(),
                      [&] { return REAL(sem_wait)(real); });
  return acquire_until(real, kNever, Caller::here());
}

STRESSMIN_EXPORT int sem_timedwait(sem_t* real, const timespec* time) {
  if (is_glibcs(real))
    return use_glibcs(real, EventKind::acquire, Caller::here(),
                      [&] { return REAL(sem_timedwait)(real, time); });
  return acquire_until(real, kernel::deadline_at(CLOCK_REALTIME, *time), Caller::here());
}

STRESSMIN_EXPORT int sem_clockwait(sem_t* real, clockid_t clock, const timespec* time) {
  if (is_glibcs(real))
    return use_glibcs(real, EventKind::acquire, Caller::here(),
                      [&] { return REAL(sem_clockwait)(real, clock, time); });
  return acquire_until(real, kernel::deadline_at(clock, *time), Caller::here());
}

STRESSMIN_EXPORT int sem_trywait(sem_t* real) noexcept {
  Thread* self = this_thread;
  if (is_glibcs(real))
    return use_glibcs(real, EventKind::acquire, Caller::here(),
                      [&] { return REAL(sem_trywait)(real); });
  engine->step(*self, EventKind::acquire, real, Caller::here());
  return finish_acquire(*self, state_of(real), state_of(real).permits > 0, EAGAIN);
}

STRESSMIN_EXPORT int sem_post(sem_t* real) noexcept {
  Thread* self = this_thread;
  if (self != nullptr && mutation_at(*self, kOperatorsOfANotify, Caller::here())) return 0;
  if (is_glibcs(real))
    return use_glibcs(real, EventKind::release, Caller::here(),
                      [&] { return REAL(sem_post)(real); });
  Semaphore& semaphore = state_of(real);
  engine->step(*self, EventKind::release, real, Caller::here());
  engine->check_memory(real);
  const bool has_room = semaphore.permits < SEM_VALUE_MAX;
  if (has_room) ++semaphore.permits;
  semaphore.publish();
  engine->emit(*self, semaphore.permits, sizeof semaphore.permits, has_room ? 0 : kFailed);
  return with_errno(has_room ? 0 : EOVERFLOW);
}

STRESSMIN_EXPORT int sem_getvalue(sem_t* real, int* value) noexcept {
  if (Thread* self = this_thread) {
    engine->step(*self, EventKind::atomic_load, real, Caller::here());
    engine->emit(*self, state_of(real).permits, sizeof(Semaphore::permits));
  }
  return REAL(sem_getvalue)(real, value);
}

STRESSMIN_EXPORT int sem_init(sem_t* real, int shared, unsigned permits) noexcept {
  if (this_thread != nullptr && engine->has_waiters(&state_of(real).wait_condition)) {
    engine->endings().misuse(Fault::init_busy_semaphore);
  }
  return REAL(sem_init)(real, shared, permits);
}

STRESSMIN_EXPORT int sem_destroy(sem_t* real) noexcept {
  if (this_thread == nullptr) return REAL(sem_destroy)(real);
  step_to_destroy(*this_thread, real, Caller::here());
  if (engine->has_waiters(&state_of(real).wait_condition)) {
    engine->endings().misuse(Fault::destroy_busy_semaphore);
  }
  return 0;
}

STRESSMIN_EXPORT int pthread_barrier_wait(pthread_barrier_t* real) noexcept {
  Thread* self = this_thread;
  if (self == nullptr) return REAL(pthread_barrier_wait)(real);
  auto& barrier = *reinterpret_cast<Barrier*>(real);
  engine->step(*self, EventKind::arrive, real, Caller::here());
  engine->check_memory(real);
  engine->emit(*self, ++barrier.arrived, sizeof barrier.arrived);
  if (barrier.arrived == barrier.size) {
    barrier.arrived = 0;
    engine->wake_all(real);
    return PTHREAD_BARRIER_SERIAL_THREAD;
  }
  engine->sleep(*self, EventKind::wake, real, Caller::here(), real);
  engine->emit(*self);
  return 0;
}

STRESSMIN_EXPORT int pthread_barrier_destroy(pthread_barrier_t* real) noexcept {
  if (this_thread == nullptr) return REAL(pthread_barrier_destroy)(real);
  step_to_destroy(*this_thread, real, Caller::here());
  if (engine->has_waiters(real)) engine->endings().misuse(Fault::destroy_busy_barrier);
  return 0;
}

}  // namespace stressmin
