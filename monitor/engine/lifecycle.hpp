#pragma once

#include <pthread.h>

#include <optional>
#include <string_view>

#include "monitor/engine/thread.hpp"

// The birth and death of threads, as operations of the engine.

namespace stressmin {

struct SpawnRequest {
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
  std::size_t stack_size = 0;
  bool detached = false;
  ThreadKey team = ThreadKey::main;  // as in ThreadRecord
  std::uint32_t role = kNone;
  Stack own_stack;
  std::size_t guard_size = kPageSize;
  std::optional<Inherited> inherited;  // in place of the parent's
  bool is_helper = false;              // No reduction can remove it.
};

namespace lifecycle {

/// Makes the thread with which a run begins the running one.
void add_main_thread(void* (*main)(void*));

[[gnu::noinline]] pthread_t spawn(Thread& self, const SpawnRequest& request, Caller caller);
WaitResult join(Thread& self, pthread_t handle, Caller caller, Instant deadline = kNever);
void detach(pthread_t handle);
[[noreturn]] void finish(Thread& self);

/// The process is about to end, and until it has, other threads may still run.
void step_to_exit(Thread& self);

/// A name that is too long is cut, as the kernel does it.
void name_thread(Thread& thread, std::string_view name);

/// The main thread's stack may grow to this size from now on.
void raise_stack_limit(std::size_t size);

}  // namespace lifecycle
}  // namespace stressmin
