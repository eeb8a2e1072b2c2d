// <threads.h>. glibc builds it on its pthreads directly, past the interposers of those.

#include <threads.h>

#include <sys/syscall.h>
#include <cerrno>

#include "monitor/engine/mutex.hpp"
#include "monitor/interpose/primitives.hpp"
#include "monitor/interpose/pthread/threads.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin {
namespace {

int status_of(int error) {
  switch (error) {
    case 0: return thrd_success;
    case EBUSY: return thrd_busy;
    case ETIMEDOUT: return thrd_timedout;
    default: return thrd_error;
  }
}

pthread_mutex_t& posix(mtx_t* mutex) { return *reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t& posix(cnd_t* condition) { return *reinterpret_cast<pthread_cond_t*>(condition); }

void* as_result(int status) { return reinterpret_cast<void*>(static_cast<std::intptr_t>(status)); }

}  // namespace

STRESSMIN_EXPORT int thrd_create(thrd_t* handle, thrd_start_t routine, void* argument) {
  if (this_thread == nullptr) return REAL(thrd_create)(handle, routine, argument);
  // The int comes back in the low half of the pointer's register.
  const auto posix_routine = reinterpret_cast<void* (*)(void*)>(reinterpret_cast<void*>(routine));
  create_thread(*this_thread, handle, nullptr, posix_routine, argument, Caller::here());
  return thrd_success;
}

STRESSMIN_EXPORT int thrd_join(thrd_t handle, int* status) {
  if (this_thread == nullptr) return REAL(thrd_join)(handle, status);
  void* result = nullptr;
  const int error = join_thread(*this_thread, handle, &result, Caller::here());
  if (status == nullptr) return status_of(error);
  engine->analysis().note_result_stored(*this_thread, status, sizeof *status, Caller::here(),
                                        engine->recorder());
  *status = static_cast<int>(reinterpret_cast<std::intptr_t>(result));
  return status_of(error);
}

STRESSMIN_EXPORT int thrd_detach(thrd_t handle) { return status_of(::pthread_detach(handle)); }

STRESSMIN_EXPORT void thrd_exit(int status) { ::pthread_exit(as_result(status)); }

STRESSMIN_EXPORT int thrd_sleep(const timespec* duration, timespec* remaining) {
  if (this_thread == nullptr) return REAL(thrd_sleep)(duration, remaining);
  const long result = model(SYS_nanosleep, true, duration, remaining);
  return result == 0 ? 0 : result == -EINTR ? -1 : -2;
}

STRESSMIN_EXPORT void thrd_yield() {
  if (this_thread == nullptr) return REAL(thrd_yield)();
  kernel::yield(*this_thread, Caller::here());
}

STRESSMIN_EXPORT int mtx_lock(mtx_t* mutex) {
  if (this_thread == nullptr) return REAL(mtx_lock)(mutex);
  return status_of(lock_mutex(*this_thread, posix(mutex), Caller::here()));
}

STRESSMIN_EXPORT int mtx_trylock(mtx_t* mutex) {
  if (this_thread == nullptr) return REAL(mtx_trylock)(mutex);
  return status_of(try_lock_mutex(*this_thread, posix(mutex), Caller::here()));
}

STRESSMIN_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* time) {
  if (this_thread == nullptr) return REAL(mtx_timedlock)(mutex, time);
  return status_of(timed_lock(*this_thread, posix(mutex), CLOCK_REALTIME, *time, Caller::here()));
}

STRESSMIN_EXPORT int mtx_unlock(mtx_t* mutex) {
  if (this_thread == nullptr) return REAL(mtx_unlock)(mutex);
  return status_of(unlock_mutex(*this_thread, posix(mutex), Caller::here()));
}

STRESSMIN_EXPORT void mtx_destroy(mtx_t* mutex) {
  if (this_thread == nullptr) return REAL(mtx_destroy)(mutex);
  destroy_mutex(*this_thread, posix(mutex), Caller::here());
}

STRESSMIN_EXPORT int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  if (this_thread == nullptr) return REAL(cnd_wait)(condition, mutex);
  return status_of(wait_on(*this_thread, condition, posix(mutex), Caller::here()));
}

STRESSMIN_EXPORT int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* time) {
  if (this_thread == nullptr) return REAL(cnd_timedwait)(condition, mutex, time);
  return status_of(timed_wait(*this_thread, posix(condition), posix(mutex), CLOCK_REALTIME, *time,
                              Caller::here()));
}

STRESSMIN_EXPORT int cnd_signal(cnd_t* condition) {
  if (this_thread == nullptr) return REAL(cnd_signal)(condition);
  notify_one(*this_thread, condition, Caller::here());
  return thrd_success;
}

STRESSMIN_EXPORT int cnd_broadcast(cnd_t* condition) {
  if (this_thread == nullptr) return REAL(cnd_broadcast)(condition);
  notify_all(*this_thread, condition, Caller::here());
  return thrd_success;
}

STRESSMIN_EXPORT void cnd_destroy(cnd_t* condition) {
  if (this_thread == nullptr) return REAL(cnd_destroy)(condition);
  destroy_condition(*this_thread, posix(condition), Caller::here());
}

STRESSMIN_EXPORT void call_once(once_flag* flag, void (*routine)()) {
  if (this_thread == nullptr) return REAL(call_once)(flag, routine);
  run_once(*this_thread, flag->__data, routine, Caller::here());
}

STRESSMIN_EXPORT int tss_create(tss_t* key, tss_dtor_t destructor) {
  return status_of(::pthread_key_create(key, destructor));
}

}  // namespace stressmin
