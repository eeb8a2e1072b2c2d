#pragma once

#include <array>
#include <cerrno>
#include <string>
#include <type_traits>

#include "monitor/engine/context/trap.hpp"
#include "monitor/engine/engine.hpp"

// The model of the process. Every system call of a run is modelled, known to be harmless, or named:
// dispatch.cpp has the table. Descriptors and files are real, and the kernel says what they hold.
// Waiting, time, signals and each thread's own state are the model's.
//
// Functions of libc that are hot, or that make no system call, are interposed by name. Under them
// lies a net: with Syscall User Dispatch, the kernel turns every other system call of a run into a
// signal, and monitor/engine/context/trap.hpp turns that into a function call on the thread's own
// stack. Both ways end in `dispatch`.
//
// A call that can block is tried without blocking (waiting.hpp). A pipe, a port or a path has an
// address that follows from its name (object.hpp), so the strategies, the detectors and the search
// for a cause treat it like a lock. Cancellation and libc's own locks are glibc's: each thread's
// control block has its own id, so they work on top of the model's signals and futexes. Files are
// the kernel's, in the sandbox, and the model only adds steps and virtual times.

namespace stressmin::kernel {

using Arguments = std::array<long, 6>;

/// A system call of the running thread.
struct SystemCall {
  template <class T>
  [[nodiscard]] T get(std::size_t index) const {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(arguments[index]);
    } else {
      return static_cast<T>(arguments[index]);
    }
  }

  /// Returns whether libc has made the call inside itself, on memory and under locks of its own.
  [[nodiscard]] bool is_internal() const {
    return engine->modules().in_c_library(caller.return_address());
  }

  Thread& self;
  long number;
  Arguments arguments;
  Caller caller;
  bool is_cancellation_point = false;  // glibc sees to that itself in a trapped call.
  const cpu::TrappedCall* trapped = nullptr;
};

/// Like the kernel, this and every handler return minus the error on failure.
long dispatch(SystemCall& call);

/// From now on the system calls that this process makes during a run go to `dispatch`.
void trap_system_calls();

template <class T>
long as_argument(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

/// Makes a real system call.
long native(long number, auto... arguments) {
  return cpu::system_call(number, {as_argument(arguments)...});
}

/// Makes the call as it is. Should it block, the watchdog names it.
long pass_on(SystemCall& call);

/// What it gives may depend on a device, so a loop that makes it never counts as repeating itself.
long pass_on_as_input(SystemCall& call);

/// Does the same for a call after which the process is good for no further run.
long pass_on_for_good(SystemCall& call);

/// Makes the kernel's use of a buffer an access of the thread. No step may be in progress.
void access_buffer(const SystemCall& call, EventKind kind, const void* buffer, std::size_t size);

/// Ends the run with exit status 2, naming what the test did.
[[noreturn]] void unsupported(const std::string& what);

/// While this lives, the model can use libc for purposes of its own.
class Unobserved {
 public:
  Unobserved() = default;
  Unobserved(const Unobserved&) = delete;
  Unobserved& operator=(const Unobserved&) = delete;
  ~Unobserved() { errno = error_; }

 private:
  InterpositionOff interposition_off_;
  cpu::TrapPause pause_;
  int error_ = errno;
};

}  // namespace stressmin::kernel
