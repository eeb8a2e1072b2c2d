#pragma once

#include "monitor/interpose/control.hpp"

namespace stressmin {

/// Makes crashes, std::terminate and the watchdog end the run instead of the process.
void catch_endings();

/// Makes `exit` end the run once the handlers that are registered after this call have run.
void catch_exit();

/// Undoes `catch_endings`, in a child of the test's.
void release_endings();

/// A server calls this when its driver is gone: ends it, its worker, and all that the test has
/// started.
[[noreturn]] void end_process_group();

/// Takes the signals that stressmin must receive out of a mask.
void unmask_endings(sigset_t& mask);

/// Ends the run as the test's `exit(status)` would end the process, handlers and all.
[[noreturn]] void return_from_main(int status, const void* main);

}  // namespace stressmin
