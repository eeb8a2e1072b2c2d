#include "monitor/thread_exit.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "monitor/engine.hpp"
#include "monitor/mutex.hpp"

namespace stressmin {
namespace {

constinit std::array<void (*)(void*), PTHREAD_KEYS_MAX> key_destructors{};
constinit pthread_key_t keys_seen = 0;

/// Returns whether any key had a value.
bool destroy_key_values() {
  bool any = false;
  for (pthread_key_t key = 0; key < keys_seen; ++key) {
    void* value = key_destructors[key] == nullptr ? nullptr : ::pthread_getspecific(key);
    if (value == nullptr) continue;
    ::pthread_setspecific(key, nullptr);
    key_destructors[key](value);
    any = true;
  }
  return any;
}

}  // namespace

ThreadExit::~ThreadExit() {
  self_.is_exiting = true;
  if (self_.is_cancel_requested) ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  destroy_thread_locals(self_);
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS && destroy_key_values(); ++round) {
  }
  abandon_robust_mutexes(self_);
  engine->finish(self_);
}

void destroy_thread_locals(Thread& self) {
  while (!self.destructors.empty()) {
    const Destructor destructor = self.destructors.back();
    self.destructors.pop_back();
    destructor.function(destructor.object);
  }
}

void remember_key_destructor(pthread_key_t key, void (*destructor)(void*)) {
  key_destructors.at(key) = destructor;
  keys_seen = std::max(keys_seen, key + 1);
}

}  // namespace stressmin
