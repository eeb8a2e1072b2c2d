// flockfile. A FILE's real lock would stop the whole process while its holder is preempted, so the
// test's threads take a shadow lock.

#include <cstdio>
#include <map>

#include "interpose/primitives.hpp"
#include "interpose/real.hpp"
#include "monitor/mutex.hpp"
#include "monitor/run_local.hpp"

namespace stressmin {
namespace {

constinit RunLocal<std::map<FILE*, pthread_mutex_t>> stream_locks;

pthread_mutex_t& shadow_lock_for(FILE* file) {
  return stream_locks->try_emplace(file, pthread_mutex_t PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP)
      .first->second;
}

}  // namespace

STRESSMIN_EXPORT void flockfile(FILE* file) noexcept {
  if (this_thread == nullptr) return REAL(flockfile)(file);
  lock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
}

STRESSMIN_EXPORT int ftrylockfile(FILE* file) noexcept {
  if (this_thread == nullptr) return REAL(ftrylockfile)(file);
  return try_lock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
}

STRESSMIN_EXPORT void funlockfile(FILE* file) noexcept {
  if (this_thread == nullptr) return REAL(funlockfile)(file);
  unlock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
}

}  // namespace stressmin
