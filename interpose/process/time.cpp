// Clocks, sleeps and yields, on the engine's virtual time.

#include "interpose/process/time.hpp"

#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "interpose/real.hpp"

namespace stressmin {
namespace {

using namespace std::chrono;

/// This is far beyond what the engine takes for "never", and far from overflowing.
constexpr std::time_t kFarFuture = seconds(years(200)).count();

/// Returns what a clock shows at the start of the run. The date follows the seed, so that a test
/// which seeds a generator with the time still varies from run to run.
seconds origin_of(clockid_t clock) {
  constexpr seconds kFirstDate = sys_days(2026y / January / 1).time_since_epoch();
  constexpr seconds kUptime = 24h;
  constexpr std::uint64_t kDates = seconds(days(365)).count();
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
      return kFirstDate + seconds(engine->plan().scenario.seed % kDates) +
             engine->plan().environment_seed * 25h;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID: return 0s;
    default: return kUptime + engine->plan().environment_seed * 25h;
  }
}

bool is_valid(const timespec& time) { return time.tv_nsec >= 0 && nanoseconds(time.tv_nsec) < 1s; }

nanoseconds length_of(const timespec& time) {
  return seconds(std::clamp<std::time_t>(time.tv_sec, 0, kFarFuture)) + nanoseconds(time.tv_nsec);
}

int sleep_if_valid(Thread& self, std::optional<Instant> deadline, Caller caller) {
  if (!deadline) return EINVAL;
  sleep_until(self, *deadline, caller);
  return 0;
}

}  // namespace

std::optional<Instant> deadline_at(clockid_t clock, const timespec& time) {
  if (!is_valid(time) || clock == CLOCK_THREAD_CPUTIME_ID) return std::nullopt;
  return engine->clock().after(length_of(time) - origin_of(clock) - engine->clock().now());
}

std::optional<Instant> deadline_after(const timespec& duration) {
  if (!is_valid(duration) || duration.tv_sec < 0) return std::nullopt;
  return engine->clock().after(length_of(duration));
}

timespec read_clock(Thread& self, clockid_t clock, Caller caller) {
  const nanoseconds now = origin_of(clock) + engine->read_clock(self, caller);
  return {.tv_sec = now / 1s, .tv_nsec = (now % 1s).count()};
}

void sleep_until(Thread& self, Instant deadline, Caller caller) {
  engine->step(self, EventKind::sleep, nullptr, caller);
  engine->emit(self);
  engine->sleep(self, EventKind::wake, nullptr, caller, nullptr, deadline);
  engine->emit(self);
}

void yield(Thread& self, Caller caller) {
  engine->step(self, EventKind::yield, nullptr, caller);
  engine->emit(self);
}

STRESSMIN_EXPORT int clock_gettime(clockid_t clock, timespec* result) noexcept {
  if (this_thread == nullptr) return REAL(clock_gettime)(clock, result);
  if (clock > CLOCK_TAI) return with_errno(EINVAL);
  *result = read_clock(*this_thread, clock, Caller::here());
  return 0;
}

STRESSMIN_EXPORT int gettimeofday(timeval* result, void* zone) noexcept {
  if (this_thread == nullptr) return REAL(gettimeofday)(result, zone);
  const timespec now = read_clock(*this_thread, CLOCK_REALTIME, Caller::here());
  *result = {.tv_sec = now.tv_sec, .tv_usec = nanoseconds(now.tv_nsec) / 1us};
  if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
  return 0;
}

STRESSMIN_EXPORT std::time_t time(std::time_t* result) noexcept {
  if (this_thread == nullptr) return REAL(time)(result);
  const std::time_t now = read_clock(*this_thread, CLOCK_REALTIME, Caller::here()).tv_sec;
  if (result != nullptr) *result = now;
  return now;
}

STRESSMIN_EXPORT int timespec_get(timespec* result, int base) noexcept {
  if (this_thread == nullptr || base != TIME_UTC) return REAL(timespec_get)(result, base);
  *result = read_clock(*this_thread, CLOCK_REALTIME, Caller::here());
  return base;
}

STRESSMIN_EXPORT std::clock_t clock() noexcept {
  if (this_thread == nullptr) return REAL(clock)();
  return engine->read_clock(*this_thread, Caller::here()) / (nanoseconds(1s) / CLOCKS_PER_SEC);
}

STRESSMIN_EXPORT int nanosleep(const timespec* duration, timespec* remaining) {
  if (this_thread == nullptr) return REAL(nanosleep)(duration, remaining);
  return with_errno(sleep_if_valid(*this_thread, deadline_after(*duration), Caller::here()));
}

STRESSMIN_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                     timespec* remaining) {
  if (this_thread == nullptr) return REAL(clock_nanosleep)(clock, flags, time, remaining);
  return sleep_if_valid(
      *this_thread,
      (flags & TIMER_ABSTIME) != 0 ? deadline_at(clock, *time) : deadline_after(*time),
      Caller::here());
}

STRESSMIN_EXPORT int usleep(useconds_t duration) {
  if (this_thread == nullptr) return REAL(usleep)(duration);
  sleep_until(*this_thread, engine->clock().after(microseconds(duration)), Caller::here());
  return 0;
}

STRESSMIN_EXPORT unsigned sleep(unsigned duration) {
  if (this_thread == nullptr) return REAL(sleep)(duration);
  sleep_until(*this_thread, engine->clock().after(seconds(duration)), Caller::here());
  return 0;
}

STRESSMIN_EXPORT int sched_yield() noexcept {
  if (this_thread == nullptr) return REAL(sched_yield)();
  yield(*this_thread, Caller::here());
  return 0;
}

}  // namespace stressmin
