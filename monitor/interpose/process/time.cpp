// Clocks, sleeps and yields. libc reads clocks without a system call, so the trap would miss them.

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

#include "monitor/interpose/real.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin {

STRESSMIN_EXPORT int clock_gettime(clockid_t clock, timespec* result) noexcept {
  if (this_thread == nullptr) return REAL(clock_gettime)(clock, result);
  engine->set_up().offer_checkpoint();
  const std::optional<timespec> now = kernel::read_clock(*this_thread, clock, Caller::here());
  if (now) *result = *now;
  return with_errno(now ? 0 : EINVAL);
}

STRESSMIN_EXPORT int gettimeofday(timeval* result, void* zone) noexcept {
  if (this_thread == nullptr) return REAL(gettimeofday)(result, zone);
  return static_cast<int>(model(SYS_gettimeofday, false, result, zone));
}

STRESSMIN_EXPORT std::time_t time(std::time_t* result) noexcept {
  return this_thread == nullptr ? REAL(time)(result) : model(SYS_time, false, result);
}

STRESSMIN_EXPORT int timespec_get(timespec* result, int base) noexcept {
  if (this_thread == nullptr || base != TIME_UTC) return REAL(timespec_get)(result, base);
  *result = *kernel::read_clock(*this_thread, CLOCK_REALTIME, Caller::here());
  return base;
}

STRESSMIN_EXPORT std::clock_t clock() noexcept {
  if (this_thread == nullptr) return REAL(clock)();
  static_assert(CLOCKS_PER_SEC == 1'000'000);
  return kernel::length_of(
             *kernel::read_clock(*this_thread, CLOCK_PROCESS_CPUTIME_ID, Caller::here())) /
         std::chrono::microseconds(1);
}

STRESSMIN_EXPORT int nanosleep(const timespec* duration, timespec* remaining) {
  if (this_thread == nullptr) return REAL(nanosleep)(duration, remaining);
  return static_cast<int>(with_errno_of(model(SYS_nanosleep, true, duration, remaining)));
}

STRESSMIN_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                     timespec* remaining) {
  if (this_thread == nullptr) return REAL(clock_nanosleep)(clock, flags, time, remaining);
  return static_cast<int>(-model(SYS_clock_nanosleep, true, clock, flags, time, remaining));
}

STRESSMIN_EXPORT int usleep(useconds_t duration) {
  if (this_thread == nullptr) return REAL(usleep)(duration);
  const Instant deadline = engine->clock().after(std::chrono::microseconds(duration));
  return with_errno(
      kernel::sleep_until(*this_thread, deadline, Caller::here(), true) == Instant() ? 0 : EINTR);
}

STRESSMIN_EXPORT unsigned sleep(unsigned duration) {
  if (this_thread == nullptr) return REAL(sleep)(duration);
  const Instant left = kernel::sleep_until(
      *this_thread, engine->clock().after(std::chrono::seconds(duration)), Caller::here(), true);
  if (left != Instant()) errno = EINTR;
  return static_cast<unsigned>(std::min<std::int64_t>(left / std::chrono::seconds(1), duration));
}

STRESSMIN_EXPORT int sched_yield() noexcept {
  if (this_thread == nullptr) return REAL(sched_yield)();
  kernel::yield(*this_thread, Caller::here());
  return 0;
}

}  // namespace stressmin
