#pragma once

#include "monitor/kernel/system_call.hpp"

namespace stressmin::kernel {

/// Ends the run as the process would end with this exit status.
[[noreturn]] void end_with_status(Thread& self, int status, CallStackIndex call_stack);

/// Ends the run as the signal would end the process.
[[noreturn]] void end_by_signal(int signal);

/// Returns the failure that the signal amounts to.
Failure failure_by_signal(int signal);

/// Says how a child is to end, whatever failure its run ends with. Without this, it aborts.
void note_fatal_signal(int signal);

/// Ends a child process after its run, in the way that its parent would see without stressmin.
[[noreturn]] void end_child();

/// Returns whether `note_fatal_signal` has been called.
bool was_ended_by_signal();

}  // namespace stressmin::kernel
