#include "monitor/kernel/time.hpp"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

#include "monitor/engine/cancellation.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/threads.hpp"

namespace stressmin::kernel {

using namespace std::chrono;

namespace {

/// This is far beyond what the engine takes for "never", and far from overflowing.
constexpr std::time_t kFarFuture = seconds(years(200)).count();
constexpr nanoseconds kClockTick = 10ms;  // _SC_CLK_TCK

/// Returns what a clock shows at the start of the run. The date follows the seed, so that a test
/// which seeds a generator with the time still varies from run to run.
seconds origin_of(clockid_t clock) {
  constexpr seconds kFirstDate = sys_days(2026y / January / 1).time_since_epoch();
  constexpr seconds kUptime = 24h;

  const bool shows_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                          clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
  return engine->set_up().environment_seed() * 25h +
         (shows_date ? kFirstDate + seconds(engine->set_up().date()) : kUptime);
}

/// A thread counts as running whenever it is not blocked, as if it had a core of its own.
nanoseconds cpu_time_of(const Thread& thread) {
  return std::min(engine->clock().now(), thread.turn.blocked_at) - thread.turn.idle;
}

long sleep_on(SystemCall& call, clockid_t clock, bool is_absolute, const timespec* time,
              timespec* remaining) {
  if (time == nullptr) return -EFAULT;
  if (!is_valid_length(*time) || !time_on(call.self, clock) || clock == CLOCK_THREAD_CPUTIME_ID)
    return -EINVAL;
  const Instant deadline =
      engine->clock().after(length_of(*time) - (is_absolute ? *time_on(call.self, clock) : 0ns));
  const nanoseconds left =
      sleep_until(call.self, deadline, call.caller, call.is_cancellation_point);
  if (left == 0ns) return 0;
  if (remaining != nullptr && !is_absolute)
    *remaining = deadline == kNever ? *time : as_timespec(left);
  return -EINTR;
}

}  // namespace

nanoseconds length_of(const timespec& time) {
  return seconds(std::clamp<std::time_t>(time.tv_sec, 0, kFarFuture)) + nanoseconds(time.tv_nsec);
}
timespec as_timespec(nanoseconds length) {
  return {.tv_sec = length / 1s, .tv_nsec = (length % 1s).count()};
}
timeval as_timeval(nanoseconds length) {
  return {.tv_sec = length / 1s, .tv_usec = length % 1s / 1us};
}
bool is_valid_length(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_nsec >= 0 && nanoseconds(time.tv_nsec) < 1s;
}

std::optional<nanoseconds> time_on(const Thread& self, clockid_t clock) {
  if (clock > CLOCK_TAI) return std::nullopt;
  if (!is_cpu_clock(clock)) return origin_of(clock) + engine->clock().shown_to(self);
  if (clock == CLOCK_THREAD_CPUTIME_ID) return cpu_time_of(self);
  // A negative clock holds the complement of an id, and a bit that says whether it is a thread's.
  constexpr int kOfAThread = 4;
  if (clock > 0 || (clock & kOfAThread) == 0) return engine->clock().busy();
  const Thread* thread = find_thread(~(clock >> 3));
  return thread == nullptr ? std::nullopt : std::optional(cpu_time_of(*thread));
}

std::optional<Instant> deadline_at(clockid_t clock, const timespec& time) {
  if (!can_time_waits(clock) || !is_valid_length({.tv_nsec = time.tv_nsec})) return std::nullopt;
  return engine->clock().after(length_of(time) - *time_on(engine->current(), clock));
}

std::optional<Instant> deadline_after(const timespec& duration) {
  if (!is_valid_length(duration)) return std::nullopt;
  return engine->clock().after(length_of(duration));
}

std::optional<timespec> read_clock(Thread& self, clockid_t clock, Caller caller) {
  engine->read_clock(self, caller);
  const std::optional<nanoseconds> now = time_on(self, clock);
  return now ? std::optional(as_timespec(*now)) : std::nullopt;
}

nanoseconds sleep_until(Thread& self, Instant deadline, Caller caller, bool is_cancellation_point) {
  engine->step(self, EventKind::sleep, nullptr, caller);
  engine->emit(self);
  if (is_cancellation_point) cancellation_point(self, caller);
  const WaitResult result = engine->sleep(self, EventKind::wake, nullptr, caller, nullptr, deadline,
                                          is_cancellation_point ? kByEither : kBySignal);
  engine->emit(self);
  if (result != WaitResult::interrupted) return 0ns;
  if (is_cancellation_point) cancellation_point(self, caller);
  return std::max(deadline - engine->clock().now(), 1ns);
}

void yield(Thread& self, Caller caller) {
  engine->step(self, EventKind::yield, nullptr, caller);
  engine->emit(self);
}

bool Countdown::set(const Thread& self, const itimerspec& setting, bool is_absolute) {
  if (!is_valid_length(setting.it_value) || !is_valid_length(setting.it_interval)) return false;
  const nanoseconds value = length_of(setting.it_value);
  const nanoseconds length = value - (is_absolute ? time_on(self, clock_).value_or(0ns) : 0ns);
  // One that is set to a time in the past has expired for each interval since.
  due_ = value == 0ns || engine->clock().after(length) == kNever ? kNever : now() + length;
  interval_ = length_of(setting.it_interval);
  return true;
}

itimerspec Countdown::get() const {
  return {as_timespec(interval_), as_timespec(due_ == kNever ? 0ns : std::max(due_ - now(), 1ns))};
}

Instant Countdown::deadline() const {
  return due_ == kNever ? kNever : engine->clock().now() + (due_ - now());
}

std::uint64_t Countdown::take_expirations() {
  if (now() < due_) return 0;
  const std::int64_t count = interval_ == 0ns ? 1 : 1 + (now() - due_) / interval_;
  due_ = interval_ == 0ns ? kNever : due_ + count * interval_;
  return static_cast<std::uint64_t>(count);
}

Instant Countdown::now() const {
  return is_cpu_clock(clock_) ? engine->clock().busy() : engine->clock().now();
}

long sys_nanosleep(SystemCall& call) {
  return sleep_on(call, CLOCK_MONOTONIC, false, call.get<timespec*>(0), call.get<timespec*>(1));
}

long sys_clock_nanosleep(SystemCall& call) {
  return sleep_on(call, call.get<clockid_t>(0), (call.get<int>(1) & TIMER_ABSTIME) != 0,
                  call.get<timespec*>(2), call.get<timespec*>(3));
}

long sys_sched_yield(SystemCall& call) {
  yield(call.self, call.caller);
  return 0;
}

long sys_clock_gettime(SystemCall& call) {
  const std::optional<timespec> now = read_clock(call.self, call.get<clockid_t>(0), call.caller);
  if (!now) return -EINVAL;
  if (call.arguments[1] == 0) return -EFAULT;
  *call.get<timespec*>(1) = *now;
  return 0;
}

long sys_clock_getres(SystemCall& call) {
  if (call.get<clockid_t>(0) < 0) call.arguments[0] = CLOCK_PROCESS_CPUTIME_ID;
  return pass_on(call);
}

long sys_gettimeofday(SystemCall& call) {
  const timespec now = *read_clock(call.self, CLOCK_REALTIME, call.caller);
  if (auto* time = call.get<timeval*>(0)) *time = as_timeval(length_of(now));
  if (auto* zone = call.get<struct timezone*>(1)) *zone = {};
  return 0;
}

long sys_time(SystemCall& call) {
  const std::time_t now = read_clock(call.self, CLOCK_REALTIME, call.caller)->tv_sec;
  if (auto* time = call.get<std::time_t*>(0)) *time = now;
  return now;
}

long sys_times(SystemCall& call) {
  const timespec now = *read_clock(call.self, CLOCK_MONOTONIC, call.caller);
  if (auto* used = call.get<tms*>(0)) *used = {.tms_utime = engine->clock().busy() / kClockTick};
  return length_of(now) / kClockTick;
}

long sys_getrusage(SystemCall& call) {
  const timespec used = *read_clock(
      call.self,
      call.get<int>(0) == RUSAGE_THREAD ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID,
      call.caller);
  const long result = pass_on(call);
  if (result != 0 || call.get<int>(0) == RUSAGE_CHILDREN) return result;
  rusage& usage = *call.get<rusage*>(1);
  usage.ru_utime = as_timeval(length_of(used));
  usage.ru_stime = {};
  return 0;
}

long sys_sysinfo(SystemCall& call) {
  const long result = pass_on(call);
  if (result == 0) call.get<struct sysinfo*>(0)->uptime = *time_on(call.self, CLOCK_BOOTTIME) / 1s;
  return result;
}

}  // namespace stressmin::kernel
