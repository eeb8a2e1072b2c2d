#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

#include "monitor/kernel/system_call.hpp"

// Clocks, sleeps and yields, on the engine's virtual time.

namespace stressmin::kernel {

std::chrono::nanoseconds length_of(const timespec& time);
timespec as_timespec(std::chrono::nanoseconds length);
timeval as_timeval(std::chrono::nanoseconds length);
bool is_valid_length(const timespec& time);

/// Returns whether a wait on a lock, a condition or a semaphore can be timed by this clock.
constexpr bool can_time_waits(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}
constexpr bool is_cpu_clock(clockid_t clock) {
  return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

/// Returns what the clock shows, in no step and no time. Nothing if there is no such clock.
std::optional<std::chrono::nanoseconds> time_on(const Thread& self, clockid_t clock);

/// Returns the virtual instant at which `clock` shows `time`. Nothing if either is invalid.
std::optional<Instant> deadline_at(clockid_t clock, const timespec& time);

/// Returns the virtual instant that is `duration` from now. Nothing if it is invalid.
std::optional<Instant> deadline_after(const timespec& duration);

/// Makes a step that looks at the clock. Returns nothing if there is no such clock.
std::optional<timespec> read_clock(Thread& self, clockid_t clock, Caller caller);

/// Returns the time that is left, which is zero unless a signal handler has ended the sleep.
std::chrono::nanoseconds sleep_until(Thread& self, Instant deadline, Caller caller,
                                     bool is_cancellation_point);

void yield(Thread& self, Caller caller);

/// The setting of a timer, whatever happens when it expires.
class Countdown {
 public:
  Countdown() = default;
  explicit Countdown(clockid_t clock) : clock_(clock) {}

  /// Returns false if the setting is invalid.
  bool set(const Thread& self, const itimerspec& setting, bool is_absolute);
  [[nodiscard]] itimerspec get() const;

  /// Returns the earliest instant at which it can expire, or kNever.
  [[nodiscard]] Instant deadline() const;

  /// Returns how often it has expired since the last call.
  std::uint64_t take_expirations();

 private:
  [[nodiscard]] Instant now() const;

  clockid_t clock_ = CLOCK_MONOTONIC;
  Instant due_ = kNever;
  std::chrono::nanoseconds interval_{};
};

}  // namespace stressmin::kernel
