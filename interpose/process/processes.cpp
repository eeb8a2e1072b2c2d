// Child processes and signals, which the engine cannot schedule. They are named, never ignored.

#include <spawn.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "interpose/primitives.hpp"
#include "interpose/process/arena.hpp"
#include "interpose/process/endings.hpp"
#include "interpose/process/traps.hpp"
#include "interpose/real.hpp"

namespace stressmin {
namespace {

void note_child() {
  if (this_thread == nullptr) return;
  engine->status().raise(Notice::child_process);
  engine->status().raise(Notice::lasting_state);
}

void refuse(const char* function) {
  if (this_thread != nullptr) unsupported(std::string("relies on signals (") + function + ")");
}

int change_mask(int how, const sigset_t* mask, sigset_t* previous) {
  if ((this_thread == nullptr && !has_traps()) || mask == nullptr || how == SIG_UNBLOCK) {
    return REAL(pthread_sigmask)(how, mask, previous);
  }
  sigset_t allowed = *mask;
  unmask_endings(allowed);
  return REAL(pthread_sigmask)(how, &allowed, previous);
}

}  // namespace

STRESSMIN_EXPORT pid_t fork() noexcept {
  note_child();
  const pid_t child = REAL(fork)();
  if (child == 0 && this_thread != nullptr) {
    // The child has one real thread and goes its own way.
    this_thread = nullptr;
    arena::set_active(false);
    release_endings();
  }
  return child;
}

/// The child of a real vfork would end the parent's run with its _exit.
STRESSMIN_EXPORT pid_t vfork() noexcept { return fork(); }

STRESSMIN_EXPORT int system(const char* command) {
  note_child();
  return REAL(system)(command);
}

STRESSMIN_EXPORT FILE* popen(const char* command, const char* mode) {
  note_child();
  return REAL(popen)(command, mode);
}

STRESSMIN_EXPORT int posix_spawn(pid_t* child, const char* path,
                                 const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, char* const arguments[],
                                 char* const environment[]) {
  note_child();
  return REAL(posix_spawn)(child, path, actions, attributes, arguments, environment);
}

STRESSMIN_EXPORT int posix_spawnp(pid_t* child, const char* file,
                                  const posix_spawn_file_actions_t* actions,
                                  const posix_spawnattr_t* attributes, char* const arguments[],
                                  char* const environment[]) {
  note_child();
  return REAL(posix_spawnp)(child, file, actions, attributes, arguments, environment);
}

STRESSMIN_EXPORT int pthread_kill(pthread_t handle, int signal) noexcept {
  if (this_thread == nullptr || engine->threads().find(handle) == this_thread) {
    return REAL(pthread_kill)(handle, signal);
  }
  if (signal != 0) refuse("pthread_kill");
  return engine->threads().find(handle) == nullptr ? ESRCH : 0;
}

STRESSMIN_EXPORT int kill(pid_t process, int signal) noexcept {
  if (this_thread == nullptr || process != kVirtualProcessId) return REAL(kill)(process, signal);
  if (signal != 0 && !engine->threads().is_alone()) refuse("kill");
  return std::raise(signal);
}

STRESSMIN_EXPORT int pthread_sigmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  return change_mask(how, mask, previous);
}

STRESSMIN_EXPORT int sigprocmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  return with_errno(change_mask(how, mask, previous));
}

/// All threads of a run share one real stack for signals, which must outlive each of them.
STRESSMIN_EXPORT int sigaltstack(const stack_t* stack, stack_t* previous) noexcept {
  if (this_thread == nullptr) return REAL(sigaltstack)(stack, previous);
  [[gnu::tls_model("initial-exec")]] static thread_local constinit stack_t asked_for{
      .ss_flags = SS_DISABLE};
  const stack_t old = std::exchange(asked_for, stack == nullptr ? asked_for : *stack);
  if (previous != nullptr) *previous = old;
  return 0;
}

STRESSMIN_EXPORT int sigwait(const sigset_t* set, int* signal) {
  refuse("sigwait");
  return REAL(sigwait)(set, signal);
}

STRESSMIN_EXPORT int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  refuse("sigwaitinfo");
  return REAL(sigwaitinfo)(set, info);
}

STRESSMIN_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  refuse("sigtimedwait");
  return REAL(sigtimedwait)(set, info, timeout);
}

STRESSMIN_EXPORT int sigsuspend(const sigset_t* mask) {
  refuse("sigsuspend");
  return REAL(sigsuspend)(mask);
}

STRESSMIN_EXPORT int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  refuse("timer_create");
  return REAL(timer_create)(clock, event, timer);
}

STRESSMIN_EXPORT int setitimer(__itimer_which_t which, const itimerval* value,
                               itimerval* previous) noexcept {
  refuse("setitimer");
  return REAL(setitimer)(which, value, previous);
}

/// Tests use it as their own watchdog, so it is worth a warning but not a refusal.
STRESSMIN_EXPORT unsigned alarm(unsigned seconds) noexcept {
  if (this_thread == nullptr) return REAL(alarm)(seconds);
  engine->status().raise(Notice::alarm);
  return 0;
}

/// With no signal to come, it is how a thread waits for the process to end.
STRESSMIN_EXPORT int pause() {
  if (this_thread == nullptr) return REAL(pause)();
  if (engine->status().has(Notice::alarm)) refuse("alarm and pause");
  engine->sleep(*this_thread, EventKind::wake, nullptr, Caller::here(), nullptr);
  __builtin_unreachable();
}

}  // namespace stressmin
