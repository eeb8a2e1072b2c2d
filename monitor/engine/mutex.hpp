#pragma once

#include <pthread.h>

#include "monitor/engine/thread.hpp"

// Mutexes and conditions under the engine, with the return codes of their pthread namesakes. The
// monitor library and the interposed pthread functions share them. The state stays in the
// pthread_mutex_t, in glibc's own fields, so that static initializers work.

namespace stressmin {

int lock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller, Instant deadline = kNever);
int try_lock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller);
int unlock_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller);

/// Returns whether a thread holds the mutex or waits for it. The memory may be uninitialized.
bool mutex_in_use(const pthread_mutex_t& mutex);

bool holds_mutex(const Thread& self, const pthread_mutex_t& mutex);

/// PTHREAD_MUTEX_NORMAL, _RECURSIVE or _ERRORCHECK.
int mutex_type(const pthread_mutex_t& mutex);

/// A wait in a monitor gives up all entries. A POSIX one gives up one, and can be cancelled.
enum class WaitStyle : std::uint8_t { posix, monitor };

int wait_on(Thread& self, const void* condition, pthread_mutex_t& mutex, Caller caller,
            Instant deadline = kNever, WaitStyle style = WaitStyle::posix);

/// Releases the robust mutexes of a thread that ends. Their next holders hear of that.
void abandon_robust_mutexes(Thread& self);

/// These three stand for pthread_mutex_consistent and for the priority ceiling.
int make_consistent(const Thread& self, pthread_mutex_t& mutex);
void note_initialized(pthread_mutex_t& mutex);
short* ceiling_of(pthread_mutex_t& mutex);

/// Set while the run has other processes, which cannot share the engine's mutexes.
inline constinit bool has_forked = false;

/// From now on a use of the condition is a failure, until it is initialized or overwritten.
void mark_destroyed(pthread_cond_t& condition);

void notify_one(Thread& self, const void* condition, Caller caller);
void notify_all(Thread& self, const void* condition, Caller caller);

}  // namespace stressmin
