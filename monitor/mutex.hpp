#pragma once

#include <pthread.h>

#include "monitor/thread.hpp"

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

int wait_on(Thread& self, const void* condition, pthread_mutex_t& mutex, Caller caller,
            Instant deadline = kNever);
/// From now on a use of the condition is a failure, until it is initialized or overwritten.
void mark_destroyed(pthread_cond_t& condition);

void notify_one(Thread& self, const void* condition, Caller caller);
void notify_all(Thread& self, const void* condition, Caller caller);

}  // namespace stressmin
