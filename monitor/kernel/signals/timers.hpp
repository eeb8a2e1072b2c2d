#pragma once

#include <csignal>

#include "monitor/kernel/system_call.hpp"

namespace stressmin::kernel {

/// Does what the event asks for. The running thread stands for the kernel, or for libc's helper.
void notify_by(Thread& self, const sigevent& event, siginfo_t info);

/// Starts a detached thread that blocks all signals, and that no reduction can remove.
void start_helper(Thread& self, void* (*routine)(void*), void* argument, const char* name,
                  Caller caller);

/// A thread has taken a timer's signal, whose overruns `timer_getoverrun` gives from now on.
void note_delivery(const siginfo_t& info);

/// The child of a fork has no timers.
void forget_timers();

}  // namespace stressmin::kernel
