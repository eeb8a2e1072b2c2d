#include "monitor/engine/thread_exit.hpp"

#include <algorithm>
#include <climits>
#include <vector>

#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/lifecycle.hpp"
#include "monitor/engine/mutex.hpp"

namespace stressmin {
namespace {

using KeyDestructors = std::vector<void (*)(void*)>;

/// Shared libraries make their keys before the first run.
constinit KeyDestructors* before_runs = nullptr;

struct Keys {
  KeyDestructors destructors = before_runs == nullptr ? KeyDestructors() : *before_runs;
};

constinit RunLocal<Keys, AtCheckpoint::is_copied> keys;

/// Returns whether any key had a value.
bool destroy_key_values() {
  bool any = false;
  const KeyDestructors& key_destructors = keys->destructors;
  for (pthread_key_t key = 0; key < key_destructors.size(); ++key) {
    void* value = key_destructors[key] == nullptr ? nullptr : ::pthread_getspecific(key);
    if (value == nullptr) continue;
    ::pthread_setspecific(key, nullptr);
    check_callback(reinterpret_cast<const void*>(key_destructors[key]));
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
  lifecycle::finish(self_);
}

void destroy_thread_locals(Thread& self) {
  while (!self.destructors.empty()) {
    const Destructor destructor = self.destructors.back();
    self.destructors.pop_back();
    check_callback(reinterpret_cast<const void*>(destructor.function));
    destructor.function(destructor.object);
  }
}

void remember_key_destructor(pthread_key_t key, void (*destructor)(void*)) {
  if (this_thread == nullptr && before_runs == nullptr) before_runs = new KeyDestructors;
  KeyDestructors& all = this_thread == nullptr ? *before_runs : keys->destructors;
  all.resize(std::max<std::size_t>(all.size(), key + 1));
  all[key] = destructor;
}

}  // namespace stressmin
