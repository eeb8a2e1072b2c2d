// The monitor library's side in the runtime.

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <stressmin/monitor.hpp>
#include <system_error>

#include "monitor/engine/engine.hpp"
#include "monitor/engine/mutex.hpp"

namespace stressmin {
namespace {

/// On real threads there is no driver to word the fault, so the exception has a text of its own.
void require_holder(int error, Fault misuse, const char* text) {
  if (error != EPERM) return;
  if (this_thread != nullptr) engine->endings().misuse(misuse);
  throw std::system_error(error, std::generic_category(), text);
}

/// pthread_cond_wait gives up only one entry of a recursive mutex, so the others go first.
int wait_for_real(pthread_cond_t& condition, pthread_mutex_t& mutex, const timespec* deadline) {
  if (::pthread_mutex_trylock(&mutex) != 0) return EPERM;
  unsigned entries = 0;
  for (; mutex.__data.__count > 1; ++entries) ::pthread_mutex_unlock(&mutex);
  if (entries == 0) {
    ::pthread_mutex_unlock(&mutex);
    return EPERM;
  }
  const int result = deadline == nullptr
                         ? ::pthread_cond_wait(&condition, &mutex)
                         : ::pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, deadline);
  while (--entries > 0) ::pthread_mutex_lock(&mutex);
  return result;
}

timespec real_deadline(std::chrono::nanoseconds timeout) {
  using namespace std::chrono;
  const nanoseconds at =
      steady_clock::now().time_since_epoch() + std::clamp<nanoseconds>(timeout, 0ns, years(100));
  return {.tv_sec = at / 1s, .tv_nsec = (at % 1s).count()};
}

constexpr const char* kWaitOutside = "wait on a condition from outside its monitor";

}  // namespace

Monitor::Monitor(const char* name, std::size_t length)
    : mutex_(PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP) {
  detail::name_object(&mutex_, sizeof mutex_, name, length);
}

void Monitor::lock() {
  Thread* self = this_thread;
  self != nullptr ? lock_mutex(*self, mutex_, Caller::here()) : ::pthread_mutex_lock(&mutex_);
}

bool Monitor::try_lock() {
  Thread* self = this_thread;
  return (self != nullptr ? try_lock_mutex(*self, mutex_, Caller::here())
                          : ::pthread_mutex_trylock(&mutex_)) == 0;
}

void Monitor::unlock() {
  Thread* self = this_thread;
  require_holder(self != nullptr ? unlock_mutex(*self, mutex_, Caller::here())
                                 : ::pthread_mutex_unlock(&mutex_),
                 Fault::exit_outside_monitor, "exit from a monitor that this thread is not in");
}

Condition::Condition(Monitor& monitor, const char* name, std::size_t length)
    : condition_(PTHREAD_COND_INITIALIZER), monitor_(monitor) {
  detail::name_object(&condition_, sizeof condition_, name, length);
}

void Condition::wait() {
  Thread* self = this_thread;
  require_holder(self != nullptr ? wait_on(*self, &condition_, monitor_.mutex_, Caller::here(),
                                           kNever, WaitStyle::monitor)
                                 : wait_for_real(condition_, monitor_.mutex_, nullptr),
                 Fault::wait_outside_monitor, kWaitOutside);
}

bool Condition::wait_for_nanoseconds(long long nanoseconds) {
  const std::chrono::nanoseconds timeout(nanoseconds);
  int result = 0;
  if (Thread* self = this_thread) {
    result = wait_on(*self, &condition_, monitor_.mutex_, Caller::here(),
                     engine->clock().after(timeout), WaitStyle::monitor);
  } else {
    const timespec deadline = real_deadline(timeout);
    result = wait_for_real(condition_, monitor_.mutex_, &deadline);
  }
  require_holder(result, Fault::wait_outside_monitor, kWaitOutside);
  return result == 0;
}

void Condition::notify() {
  if (Thread* self = this_thread) return notify_one(*self, &condition_, Caller::here());
  ::pthread_cond_signal(&condition_);
}

void Condition::notify_all() {
  if (Thread* self = this_thread) return stressmin::notify_all(*self, &condition_, Caller::here());
  ::pthread_cond_broadcast(&condition_);
}

namespace detail {

AccessScope::AccessScope(Access access, const void* value, std::size_t size, bool& busy)
    : busy_(busy), size_(size) {
  Thread* self = this_thread;
  if (self == nullptr) {
    while (std::atomic_ref(busy_).exchange(true, std::memory_order_acquire)) ::sched_yield();
    return;
  }
  constexpr std::array kKinds = {EventKind::read, EventKind::write, EventKind::atomic_load,
                                 EventKind::atomic_store, EventKind::atomic_update};
  engine->step(*self, kKinds.at(static_cast<std::size_t>(access)), value, Caller::here(), {size_});
  engine->check_memory(value);
  // A value such as a string takes its memory along from thread to thread.
  if (size_ == 0) engine->analysis().note_implied(*self, EventKind::acquire, &busy_);
  // The copy that follows may be instrumented, but it is part of this one event.
  self->scopes.enter(Scope::indivisible);
}

AccessScope::~AccessScope() {
  Thread* self = this_thread;
  if (self == nullptr) {
    std::atomic_ref(busy_).store(false, std::memory_order_release);
    return;
  }
  self->scopes.leave(Scope::indivisible);
  if (size_ == 0) engine->analysis().note_implied(*self, EventKind::release, &busy_);
  std::uint64_t value = 0;
  if (size_ <= sizeof value) {
    std::memcpy(&value, reinterpret_cast<const void*>(self->operation.address), size_);
  }
  engine->emit_memory(*self, value, failed_ ? kFailed : 0);
}

void name_object(const void* address, std::size_t size, const char* name, std::size_t length) {
  if (this_thread != nullptr) engine->status().raise(Notice::has_hooks);
  EventRecorder* recorder = this_thread == nullptr || length == 0 ? nullptr : engine->recorder();
  if (recorder == nullptr) return;
  recorder->add_region({.kind = Region::Kind::named,
                        .address = reinterpret_cast<std::uintptr_t>(address),
                        .size = size,
                        .name = std::string(name, length)});
}

}  // namespace detail
}  // namespace stressmin
