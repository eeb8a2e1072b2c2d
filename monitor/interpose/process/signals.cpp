// The functions for signals, timers and children that the trap alone would not serve.

#include <sys/syscall.h>
#include <unistd.h>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <utility>

#include "monitor/interpose/process/arena.hpp"
#include "monitor/interpose/process/endings.hpp"
#include "monitor/interpose/process/traps.hpp"
#include "monitor/interpose/pthread/threads.hpp"
#include "monitor/interpose/real.hpp"
#include "monitor/kernel/processes/children.hpp"

namespace stressmin {
namespace {

int change_mask(int how, const sigset_t* mask, sigset_t* previous, Caller caller) {
  sigset_t allowed = mask == nullptr ? sigset_t() : *mask;
  if (this_thread != nullptr && cpu::can_trap()) {
    constexpr std::uint64_t kOfGlibc = std::uint64_t{3} << 31;  // signals 32 and 33
    allowed.__val[0] &= ~kOfGlibc;
    kernel::SystemCall call{*this_thread,
                            SYS_rt_sigprocmask,
                            {how, kernel::as_argument(mask == nullptr ? nullptr : &allowed),
                             kernel::as_argument(previous)},
                            caller};
    return static_cast<int>(-kernel::dispatch(call));
  }
  if ((this_thread != nullptr || has_traps()) && how != SIG_UNBLOCK) unmask_endings(allowed);
  return REAL(pthread_sigmask)(how, mask == nullptr ? nullptr : &allowed, previous);
}

}  // namespace

STRESSMIN_EXPORT int pthread_sigmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  return change_mask(how, mask, previous, Caller::here());
}

STRESSMIN_EXPORT int sigprocmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  return with_errno(change_mask(how, mask, previous, Caller::here()));
}

/// glibc's own takes a lock and makes four system calls.
STRESSMIN_EXPORT int pthread_kill(pthread_t handle, int signal) noexcept {
  if (this_thread == nullptr) return REAL(pthread_kill)(handle, signal);
  const Thread* target = engine->threads().find(handle);
  if (target == nullptr) return ESRCH;
  return target->finished()
             ? 0
             : static_cast<int>(-model(SYS_tgkill, false, process_id, target->id, signal));
}

STRESSMIN_EXPORT int sigaltstack(const stack_t* stack, stack_t* previous) noexcept {
  if (this_thread == nullptr) return REAL(sigaltstack)(stack, previous);
  return static_cast<int>(with_errno_of(model(SYS_sigaltstack, false, stack, previous)));
}

/// For SIGEV_THREAD, glibc would start a thread inside itself.
STRESSMIN_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  if (this_thread == nullptr) return REAL(timer_create)(clock, event, timer);
  if (!cpu::can_trap())
    kernel::unsupported("sets a timer on a kernel that cannot trap system calls");
  int id = 0;
  const long result = model(SYS_timer_create, false, clock, event, &id);
  if (result == 0) *timer = reinterpret_cast<timer_t>(static_cast<std::intptr_t>(id));
  return static_cast<int>(with_errno_of(result));
}

STRESSMIN_EXPORT pid_t fork() noexcept {
  if (this_thread == nullptr || cpu::can_trap()) return REAL(fork)();
  const pid_t child = kernel::fork_uncontrolled(REAL(fork));
  if (child == 0) {
    this_thread = nullptr;
    arena::set_active(false);
    release_endings();
    report_threads_to(engine->status());
  }
  return child;
}

/// The child of a real vfork would end the parent's run with its _exit.
STRESSMIN_EXPORT pid_t vfork() noexcept {
  return this_thread == nullptr || !cpu::can_trap() ? fork() : ::_Fork();
}

}  // namespace stressmin
