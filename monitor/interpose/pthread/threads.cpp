// Creating, joining and ending threads, and their thread-local data.

#include "monitor/interpose/pthread/threads.hpp"

#include <sys/prctl.h>
#include <ucontext.h>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

#include "monitor/engine/cancellation.hpp"
#include "monitor/engine/lifecycle.hpp"
#include "monitor/engine/thread_exit.hpp"
#include "monitor/interpose/process/arena.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/processes/children.hpp"
#include "monitor/kernel/threads.hpp"
#include "monitor/kernel/time.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin {
namespace {

constinit ThreadContextPool* contexts = nullptr;
constinit std::vector<SpawnRequest>* early_threads = nullptr;

constinit bool is_joining = false;
constinit WorkerStatus* status_of_parent = nullptr;

/// The runtime's own frames need room too, so a smaller stack of the test's is not used.
constexpr std::size_t kLeastOwnStack = 256 * 1024;

struct DefaultAttributes {
  std::size_t stack_size = 0;
};

constinit RunLocal<DefaultAttributes, AtCheckpoint::is_copied> default_attributes;

SpawnRequest request_for(const pthread_attr_t* attributes, void* (*routine)(void*),
                         void* argument) {
  SpawnRequest request{.routine = routine, .argument = argument};
  if (attributes == nullptr) {
    if (default_attributes.exists()) request.stack_size = default_attributes->stack_size;
    return request;
  }
  int state = 0;
  ::pthread_attr_getdetachstate(attributes, &state);
  request.detached = state == PTHREAD_CREATE_DETACHED;
  ::pthread_attr_getstacksize(attributes, &request.stack_size);
  ::pthread_attr_getguardsize(attributes, &request.guard_size);
  void* low = nullptr;
  std::size_t size = 0;
  ::pthread_attr_getstack(attributes, &low, &size);
  const Stack given{reinterpret_cast<std::uintptr_t>(low),
                    reinterpret_cast<std::uintptr_t>(low) + size};
  if (given.high != 0 && size >= kLeastOwnStack) request.own_stack = given;
  return request;
}

/// Changes what the new thread would inherit to what the attributes say. Returns an error code.
int apply(const pthread_attr_t& attributes, Inherited& inherited) {
  if (sigset_t mask; ::pthread_attr_getsigmask_np(&attributes, &mask) == 0)
    inherited.blocked_signals = mask.__val[0];
  // Attributes without a set of cores give one that has all bits.
  if (cpu_set_t cores; ::pthread_attr_getaffinity_np(&attributes, sizeof cores, &cores) == 0 &&
                       CPU_COUNT(&cores) != CPU_SETSIZE) {
    inherited.affinity = kernel::affinity_from(&cores, sizeof cores);
    if (inherited.affinity == 0) return EINVAL;
  }
  int inherits = 0;
  ::pthread_attr_getinheritsched(&attributes, &inherits);
  if (inherits == PTHREAD_INHERIT_SCHED) return 0;
  int policy = 0;
  sched_param parameters{};
  ::pthread_attr_getschedpolicy(&attributes, &policy);
  ::pthread_attr_getschedparam(&attributes, &parameters);
  inherited.policy = static_cast<std::uint8_t>(policy);
  inherited.priority = static_cast<std::uint8_t>(parameters.sched_priority);
  return static_cast<int>(-kernel::check_policy(policy, parameters.sched_priority));
}

/// The driver's variable is taken out of the environment when the engine starts.
bool is_before_first_run() {
  return !arena::is_active() && (is_joining || std::getenv(kControlVariable) != nullptr);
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
  const std::optional<Instant> deadline =
      time == nullptr ? kNever : kernel::deadline_at(clock, *time);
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
  for (const SpawnRequest& request : *early_threads) lifecycle::spawn(main, request, {});
}

void note_joining_a_run() { is_joining = true; }

void report_threads_to(WorkerStatus& status) {
  is_joining = false;
  status_of_parent = &status;
}

int create_thread(Thread& self, pthread_t* handle, const pthread_attr_t* attributes,
                  void* (*routine)(void*), void* argument, Caller caller) {
  engine->set_up().offer_checkpoint();
  SpawnRequest request = request_for(attributes, routine, argument);
  if (attributes != nullptr) {
    if (const int error = apply(*attributes, request.inherited.emplace(self.inherited)); error != 0)
      return error;
  }
  kernel::note_second_thread();
  // glibc stores the handle before the new thread starts.
  engine->analysis().note_result_stored(self, handle, sizeof *handle, caller, engine->recorder());
  *handle = lifecycle::spawn(self, request, caller);
  return 0;
}

int join_thread(Thread& self, pthread_t handle, void** result, Caller caller, Instant deadline) {
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (target == &self) return EDEADLK;
  if (target->detached) return EINVAL;
  WaitResult waited = WaitResult::interrupted;
  while (waited == WaitResult::interrupted) {
    if (!target->finished()) cancellation_point(self, caller);
    waited = lifecycle::join(self, handle, caller, deadline);
  }
  if (waited == WaitResult::timed_out) return ETIMEDOUT;
  if (result == nullptr) return 0;
  engine->analysis().note_result_stored(self, result, sizeof *result, caller, engine->recorder());
  *result = target->result;
  return 0;
}

int detach_thread(pthread_t handle) {
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (target->detached) return EINVAL;
  lifecycle::detach(handle);
  return 0;
}

STRESSMIN_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                                    void* (*routine)(void*), void* argument) noexcept {
  if (Thread* self = this_thread)
    return create_thread(*self, handle, attributes, routine, argument, Caller::here());
  if (status_of_parent != nullptr) status_of_parent->raise(Notice::uncontrolled_threads);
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
  if (this_thread != nullptr) {
    this_thread->result = result;
    this_thread->is_cancel_requested = false;
    this_thread->has_result = true;
  }
  REAL(pthread_exit)(result);
  __builtin_unreachable();
}

STRESSMIN_EXPORT int pthread_cancel(pthread_t handle) {
  Thread* self = this_thread;
  if (self == nullptr) return REAL(pthread_cancel)(handle);
  if (!cpu::can_trap())
    kernel::unsupported("cancels a thread on a kernel that cannot trap system calls");
  const kernel::Object requests("cancellation");
  engine->step(*self, EventKind::cancel, requests.address(), Caller::here());
  Thread* target = engine->threads().find(handle);
  engine->emit(*self, target == nullptr ? kNone : target->index);
  if (target == nullptr) return ESRCH;
  if (target->finished() || target->is_exiting || target->has_result) return 0;
  target->result = PTHREAD_CANCELED;
  target->is_cancel_requested = true;
  glibc_testcancel = REAL(pthread_testcancel);
  kernel::enter_process_model();
  if (target == self) return REAL(pthread_cancel)(handle);

  // glibc sends a signal if the thread can be cancelled at once, which is part of this step.
  self->scopes.enter(Scope::indivisible);
  const int error = REAL(pthread_cancel)(handle);
  self->scopes.leave(Scope::indivisible);
  if ((target->wait.ends_on & kByCancel) != 0)
    engine->interrupts().raise(*target, EventKind::cancelled, requests.address());
  return error;
}

/// A loop may do nothing else, so this has to be a step.
STRESSMIN_EXPORT void pthread_testcancel() {
  if (Thread* self = this_thread) {
    engine->step(*self, EventKind::test_cancel, kernel::Object("cancellation").address(),
                 Caller::here());
    kernel::emit_result(*self, is_cancel_due(*self) ? -ECANCELED : 0);
    return cancellation_point(*self, Caller::here());
  }
  REAL(pthread_testcancel)();
}

STRESSMIN_EXPORT int pthread_setattr_default_np(const pthread_attr_t* attributes) noexcept {
  const int error = REAL(pthread_setattr_default_np)(attributes);
  if (error == 0 && this_thread != nullptr)
    ::pthread_attr_getstacksize(attributes, &default_attributes->stack_size);
  return error;
}

STRESSMIN_EXPORT int pthread_getattr_np(pthread_t handle, pthread_attr_t* attributes) noexcept {
  if (this_thread == nullptr) return REAL(pthread_getattr_np)(handle, attributes);
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  ::pthread_attr_init(attributes);
  // A thread may have more stack than it has asked for, and is told only of that much.
  const std::uintptr_t top = round_up(target->stack.high, kPageSize);
  const bool is_own = ThreadContextPool::context_with_stack_at(target->stack.low) == kNone;
  const std::size_t size = target->stack_size != 0 ? target->stack_size : top - target->stack.low;
  ::pthread_attr_setstack(attributes,
                          reinterpret_cast<void*>(is_own ? target->stack.low : top - size), size);
  ::pthread_attr_setguardsize(attributes, is_own ? 0 : round_up(target->guard_size, kPageSize));
  const sched_param parameters{target->inherited.priority};
  ::pthread_attr_setschedpolicy(attributes, target->inherited.policy);
  ::pthread_attr_setschedparam(attributes, &parameters);
  const std::uint64_t cores = target->inherited.affinity;
  ::pthread_attr_setaffinity_np(attributes, sizeof cores,
                                reinterpret_cast<const cpu_set_t*>(&cores));
  return ::pthread_attr_setdetachstate(
      attributes, target->detached ? PTHREAD_CREATE_DETACHED : PTHREAD_CREATE_JOINABLE);
}

STRESSMIN_EXPORT int pthread_setname_np(pthread_t handle, const char* name) noexcept {
  if (this_thread == nullptr)
    return is_before_first_run() ? 0 : REAL(pthread_setname_np)(handle, name);
  Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  if (std::strlen(name) >= target->inherited.name.size()) return ERANGE;
  lifecycle::name_thread(*target, name);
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
  if (size < target->inherited.name.size()) return ERANGE;
  std::ranges::copy(kernel::name_of(*target), name);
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
