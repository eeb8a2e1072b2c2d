#pragma once

#include <csignal>

// What a driver has to know about a process that it controls.

namespace stressmin {

/// The variable through which a driver tells a program that it is controlled.
inline constexpr const char* kControlVariable = "STRESSMIN_CONTROL";

/// What the driver sends to a worker that has stopped reaching hooks, and what a server gets when
/// its driver dies. Nothing on Linux uses it.
inline constexpr int kWatchdogSignal = SIGSTKFLT;

}  // namespace stressmin
