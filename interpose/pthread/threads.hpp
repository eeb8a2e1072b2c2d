#pragma once

#include <pthread.h>

#include "interpose/control.hpp"
#include "monitor/engine.hpp"

namespace stressmin {

/// Returns the thread contexts of this process, made on first use. From then on the arena is
/// active.
ThreadContextPool& process_contexts();

/// A shared library's constructor runs before the engine does. Threads that it creates are held
/// back, and start at the beginning of each run.
void start_early_threads(Thread& main);

int join_thread(Thread& self, pthread_t handle, void** result, Caller caller,
                Instant deadline = kNever);
int detach_thread(pthread_t handle);

}  // namespace stressmin
