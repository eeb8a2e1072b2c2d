#pragma once

#include <ctime>
#include <optional>

#include "monitor/thread.hpp"

namespace stressmin {

/// Returns the virtual instant at which `clock` shows `time`. Nothing if either is invalid.
std::optional<Instant> deadline_at(clockid_t clock, const timespec& time);

/// Returns the virtual instant that is `duration` from now. Nothing if it is invalid.
std::optional<Instant> deadline_after(const timespec& duration);

timespec read_clock(Thread& self, clockid_t clock, Caller caller);
void sleep_until(Thread& self, Instant deadline, Caller caller);
void yield(Thread& self, Caller caller);

}  // namespace stressmin
