#pragma once

#include <pthread.h>

#include "monitor/engine/thread.hpp"

namespace stressmin {

/// Ends a thread when it goes out of scope, whether by a return or by the unwinding that
/// pthread_exit starts. The thread's destructors run first, under the scheduler like any code.
class ThreadExit {
 public:
  explicit ThreadExit(Thread& self) : self_(self) {}
  ThreadExit(const ThreadExit&) = delete;
  ThreadExit& operator=(const ThreadExit&) = delete;
  ~ThreadExit();

 private:
  Thread& self_;
};

/// Destroys the thread's thread_local objects, newest first.
void destroy_thread_locals(Thread& self);

/// glibc keeps a key's values but does not show its destructor.
void remember_key_destructor(pthread_key_t key, void (*destructor)(void*));

}  // namespace stressmin
