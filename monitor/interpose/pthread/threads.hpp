#pragma once

#include <pthread.h>

#include "monitor/engine/engine.hpp"
#include "monitor/interpose/control.hpp"

namespace stressmin {

/// Returns the thread contexts of this process, made on first use. From then on the arena is
/// active.
ThreadContextPool& process_contexts();

/// A shared library's constructor runs before the engine does. Threads that it creates are held
/// back, and start at the beginning of each run.
void start_early_threads(Thread& main);

/// The process is controlled although the driver's variable is not set.
void note_joining_a_run();

/// The process is a child of a run that cannot control it, and has to say if it starts a thread.
void report_threads_to(WorkerStatus& status);

int create_thread(Thread& self, pthread_t* handle, const pthread_attr_t* attributes,
                  void* (*routine)(void*), void* argument, Caller caller);
int join_thread(Thread& self, pthread_t handle, void** result, Caller caller,
                Instant deadline = kNever);
int detach_thread(pthread_t handle);

}  // namespace stressmin
