#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <span>

#include "monitor/engine/thread.hpp"

// What several families of interposers share: pthreads, <threads.h> and raw system calls are three
// spellings of the same operations.

namespace stressmin {

int timed_lock(Thread& self, pthread_mutex_t& mutex, clockid_t clock, const timespec& time,
               Caller caller);
int timed_wait(Thread& self, pthread_cond_t& condition, pthread_mutex_t& mutex, clockid_t clock,
               const timespec& time, Caller caller);

void step_to_destroy(Thread& self, const void* object, Caller caller);
int destroy_mutex(Thread& self, pthread_mutex_t& mutex, Caller caller);
void destroy_condition(Thread& self, pthread_cond_t& condition, Caller caller);

void run_once(Thread& self, pthread_once_t& control, void (*routine)(), Caller caller);

}  // namespace stressmin
