#pragma once

#include "monitor/engine/thread.hpp"

// Cancellation is glibc's own: it keeps each thread's state and type, and does the unwinding. The
// engine adds the cancellation points of the functions that it stands in for.

namespace stressmin {

using CancelTest = void (*)();

/// The interposer of pthread_cancel sets this to glibc's own pthread_testcancel.
inline constinit CancelTest glibc_testcancel = nullptr;

/// Returns whether the running thread would be cancelled at a cancellation point.
bool is_cancel_due(const Thread& self);

/// Does not return if the thread is to be cancelled. No step may be in progress.
void cancellation_point(Thread& self, Caller caller);

}  // namespace stressmin
