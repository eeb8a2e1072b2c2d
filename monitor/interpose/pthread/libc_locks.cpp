// The locks of streams and of the loader. They are glibc's own, and a thread that finds one taken
// waits on the model's futex. What is added here is the ordering, which the race detector would
// miss where nobody has had to wait.

#include <link.h>
#include <pthread.h>
#include <cstdio>
#include <list>
#include <map>
#include <vector>

#include "monitor/engine/mutex.hpp"
#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

constinit RunLocal<std::map<const void*, pthread_mutex_t>> shadow_locks;

pthread_mutex_t& shadow_lock_for(const void* object) {
  return shadow_locks->try_emplace(object, pthread_mutex_t PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP)
      .first->second;
}

/// A stream whose functions are the test's, and run under its lock.
struct CookieStream {
  void* cookie;
  cookie_io_functions_t functions;
};

constinit RunLocal<std::list<CookieStream>> cookie_streams;

template <auto Function, class Result, class... Arguments>
Result call_in_order(void* wrapper, Arguments... arguments) {
  const CookieStream& stream = *static_cast<CookieStream*>(wrapper);
  if (this_thread != nullptr)
    engine->analysis().note_implied(*this_thread, EventKind::acquire, wrapper);
  const Result result = (stream.functions.*Function)(stream.cookie, arguments...);
  if (this_thread != nullptr)
    engine->analysis().note_implied(*this_thread, EventKind::release, wrapper);
  return result;
}

template <auto Function, class Result, class... Arguments>
void wrap(Result (*&function)(void*, Arguments...)) {
  if (function != nullptr) function = call_in_order<Function, Result, Arguments...>;
}

}  // namespace

STRESSMIN_EXPORT void flockfile(FILE* file) noexcept {
  if (this_thread != nullptr) lock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
  if (this_thread == nullptr || cpu::can_trap()) REAL(flockfile)(file);
}

STRESSMIN_EXPORT int ftrylockfile(FILE* file) noexcept {
  if (this_thread == nullptr) return REAL(ftrylockfile)(file);
  if (const int error = try_lock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
      error != 0)
    return error;
  const int error = cpu::can_trap() ? REAL(ftrylockfile)(file) : 0;
  if (error != 0) unlock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
  return error;
}

STRESSMIN_EXPORT void funlockfile(FILE* file) noexcept {
  if (this_thread == nullptr || cpu::can_trap()) REAL(funlockfile)(file);
  if (this_thread != nullptr) unlock_mutex(*this_thread, shadow_lock_for(file), Caller::here());
}

STRESSMIN_EXPORT FILE* fopencookie(void* cookie, const char* mode,
                                   cookie_io_functions_t functions) noexcept {
  if (this_thread == nullptr) return REAL(fopencookie)(cookie, mode, functions);
  CookieStream& stream = cookie_streams->emplace_back(CookieStream{cookie, functions});
  wrap<&cookie_io_functions_t::read>(functions.read);
  wrap<&cookie_io_functions_t::write>(functions.write);
  wrap<&cookie_io_functions_t::seek>(functions.seek);
  wrap<&cookie_io_functions_t::close>(functions.close);
  return REAL(fopencookie)(&stream, mode, functions);
}

/// The runtime lists the modules too, so no thread may be left while it has the real lock.
STRESSMIN_EXPORT int dl_iterate_phdr(int (*visit)(dl_phdr_info*, std::size_t, void*),
                                     void* argument) {
  const Caller caller = Caller::here();
  if (this_thread == nullptr || engine->modules().in_system_library(caller.return_address()))
    return REAL(dl_iterate_phdr)(visit, argument);
  pthread_mutex_t& lock = shadow_lock_for(&shadow_locks);
  lock_mutex(*this_thread, lock, caller);
  std::vector<dl_phdr_info> modules;
  REAL(dl_iterate_phdr)
  (
      [](dl_phdr_info* module, std::size_t /*size*/, void* list) {
        static_cast<std::vector<dl_phdr_info>*>(list)->push_back(*module);
        return 0;
      },
      &modules);
  int result = 0;
  for (auto module = modules.begin(); result == 0 && module != modules.end(); ++module)
    result = visit(&*module, sizeof *module, argument);
  unlock_mutex(*this_thread, lock, caller);
  return result;
}

}  // namespace stressmin
