// Creating, joining and ending threads, and their thread-local data.

#include "interpose/pthread/threads.hpp"

#include <sys/prctl.h>
#include <ucontext.h>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "interpose/process/arena.hpp"
#include "interpose/process/time.hpp"
#include "interpose/real.hpp"
#include "monitor/thread_exit.hpp"

namespace stressmin {
namespace {

constinit ThreadContextPool* contexts = nullptr;
constinit std::vector<SpawnRequest>* early_threads = nullptr;

SpawnRequest request_for(const pthread_attr_t* attributes, void* (*routine)(void*),
                         void* argument) {
  SpawnRequest request{.routine = routine, .argument = argument};
  if (attributes != nullptr) {
    int state = 0;
    ::pthread_attr_getdetachstate(attributes, &state);
    ::pthread_attr_getstacksize(attributes, &request.stack_size);
    request.detached = state == PTHREAD_CREATE_DETACHED;
  }
  return request;
}

/// The driver's variable is taken out of the environment when the engine starts.
bool is_before_first_run() {
  return !arena::is_active() && std::getenv(kControlVariable) != nullptr;
}

int hold_back(pthread_t* handle, const SpawnRequest& request) {
  ThreadContextPool& all = process_contexts();
  if (early_threads == nullptr) early_threads = new std::vector<SpawnRequest>;
  early_threads->push_back(request);
  const auto context = static_cast<std::uint32_t>(early_threads->size());
  const bool prepared = all.prepare(context + 1);
  *handle = all.handle_of(context);
  arena::set_active(false);
  return prepared ? 0 : EAGAIN;
}

int timed_join(pthread_t handle, void** result, clockid_t clock, const timespec* time,
               Caller caller) {
  const std::optional<Instant> deadline = time == nullptr ? kNever : deadline_at(clock, *time);
  return deadline ? join_thread(*this_thread, handle, result, caller, *deadline) : EINVAL;
}

}  // namespace

ThreadContextPool& process_contexts() {
  arena::set_active(true);
  if (contexts == nullptr) contexts = new ThreadContextPool;
  return *contexts;
}

void start_early_threads(Thread& main) {
  if (early_threads == nullptr) return;
  for (const SpawnRequest& request : *early_threads) engine->spawn(main, request, {});
}

int join_thread(Thread& self, pthread_t handle, void** result, Caller caller, Instant deadline) {
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (target == &self) return EDEADLK;
  if (target->detached) return EINVAL;
  if (engine->join(self, handle, caller, deadline) != WaitResult::ready) return ETIMEDOUT;
  if (result != nullptr) *result = target->result;
  return 0;
}

int detach_thread(pthread_t handle) {
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (target->detached) return EINVAL;
  engine->detach(handle);
  return 0;
}

STRESSMIN_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                                    void* (*routine)(void*), void* argument) noexcept {
  if (Thread* self = this_thread) {
    *handle = engine->spawn(*self, request_for(attributes, routine, argument), Caller::here());
    return 0;
  }
  if (is_before_first_run()) return hold_back(handle, request_for(attributes, routine, argument));
  return REAL(pthread_create)(handle, attributes, routine, argument);
}

STRESSMIN_EXPORT int pthread_join(pthread_t handle, void** result) {
  if (this_thread != nullptr) return join_thread(*this_thread, handle, result, Caller::here());
  if (is_before_first_run()) std::abort();  // the driver explains a death before the first run
  return REAL(pthread_join)(handle, result);
}

STRESSMIN_EXPORT int pthread_tryjoin_np(pthread_t handle, void** result) noexcept {
  if (this_thread == nullptr) return REAL(pthread_tryjoin_np)(handle, result);
  const int error =
      join_thread(*this_thread, handle, result, Caller::here(), engine->clock().now());
  return error == ETIMEDOUT ? EBUSY : error;
}

STRESSMIN_EXPORT int pthread_timedjoin_np(pthread_t handle, void** result, const timespec* time) {
  if (this_thread == nullptr) return REAL(pthread_timedjoin_np)(handle, result, time);
  return timed_join(handle, result, CLOCK_REALTIME, time, Caller::here());
}

STRESSMIN_EXPORT int pthread_clockjoin_np(pthread_t handle, void** result, clockid_t clock,
                                          const timespec* time) {
  if (this_thread == nullptr) return REAL(pthread_clockjoin_np)(handle, result, clock, time);
  return timed_join(handle, result, clock, time, Caller::here());
}

STRESSMIN_EXPORT int pthread_detach(pthread_t handle) noexcept {
  if (this_thread != nullptr) return detach_thread(handle);
  if (!is_before_first_run() || early_threads == nullptr) return REAL(pthread_detach)(handle);
  const std::uint32_t index = contexts->context_of(handle) - 1;
  if (index >= early_threads->size()) return ESRCH;
  (*early_threads)[index].detached = true;
  return 0;
}

// glibc does the unwinding, which ends at the thread's ThreadExit.
STRESSMIN_EXPORT void pthread_exit(void* result) {
  if (this_thread != nullptr) this_thread->result = result;
  REAL(pthread_exit)(result);
  __builtin_unreachable();
}

STRESSMIN_EXPORT int pthread_cancel(pthread_t handle) {
  if (this_thread != nullptr) unsupported("calls pthread_cancel");
  return REAL(pthread_cancel)(handle);
}

STRESSMIN_EXPORT int pthread_getattr_np(pthread_t handle, pthread_attr_t* attributes) noexcept {
  if (this_thread == nullptr) return REAL(pthread_getattr_np)(handle, attributes);
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  ::pthread_attr_init(attributes);
  ::pthread_attr_setstack(attributes, reinterpret_cast<void*>(target->stack.low),
                          round_up(target->stack.high - target->stack.low, 16 * kPageSize));
  return ::pthread_attr_setdetachstate(
      attributes, target->detached ? PTHREAD_CREATE_DETACHED : PTHREAD_CREATE_JOINABLE);
}

STRESSMIN_EXPORT int pthread_setname_np(pthread_t handle, const char* name) noexcept {
  if (this_thread == nullptr)
    return is_before_first_run() ? 0 : REAL(pthread_setname_np)(handle, name);
  Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (std::strlen(name) >= target->name.size()) return ERANGE;
  engine->name_thread(*target, name);
  return 0;
}

STRESSMIN_EXPORT int prctl(int option, ...) noexcept {
  std::array<unsigned long, 4> arguments{};
  std::va_list list;
  va_start(list, option);
  for (unsigned long& argument : arguments) argument = va_arg(list, unsigned long);
  va_end(list);
  Thread* self = this_thread;
  if (self == nullptr || (option != PR_SET_NAME && option != PR_GET_NAME))
    return REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
  char* name = reinterpret_cast<char*>(arguments[0]);
  if (option == PR_GET_NAME) {
    std::ranges::copy(self->name, name);
  } else {
    engine->name_thread(*self, {name, ::strnlen(name, self->name.size())});
  }
  return 0;
}

STRESSMIN_EXPORT int swapcontext(ucontext_t* from, const ucontext_t* to) noexcept {
  if (this_thread != nullptr) engine->state().switches_stacks = true;
  return REAL(swapcontext)(from, to);
}

STRESSMIN_EXPORT int pthread_getname_np(pthread_t handle, char* name, std::size_t size) noexcept {
  if (this_thread == nullptr) return REAL(pthread_getname_np)(handle, name, size);
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (size < target->name.size()) return ERANGE;
  std::memcpy(name, target->name.data(), target->name.size());
  return 0;
}

STRESSMIN_EXPORT int pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) noexcept {
  const int error = REAL(pthread_key_create)(key, destructor);
  if (error == 0 && (this_thread != nullptr || is_before_first_run())) {
    remember_key_destructor(*key, destructor);
  }
  return error;
}

STRESSMIN_EXPORT int __cxa_thread_atexit_impl(void (*destructor)(void*), void* object,
                                              void* module) {
  if (this_thread == nullptr) return REAL(__cxa_thread_atexit_impl)(destructor, object, module);
  this_thread->destructors.push_back({destructor, object});
  return 0;
}

}  // namespace stressmin
