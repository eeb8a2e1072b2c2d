#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <vector>

#include "monitor/kernel/object.hpp"

// Waiting in a system call without stopping the other threads.

namespace stressmin::kernel {

/// What would let a blocked call go on.
struct Readiness {
  std::function<bool()> is_ready;
  Instant wake_at = kNever;       // The call is tried again then in any case.
  bool is_outside = false;        // Something that the run does not control may make it ready.
  std::vector<const void*> uses;  // descriptions, which stay open for as long as it waits
};

/// A system call that may have to wait.
struct Wait {
  EventKind kind;
  Object object;
  Instant deadline = kNever;
  bool restarts = true;                 // after a handler with SA_RESTART
  const std::uint64_t* mask = nullptr;  // of signals, from the first attempt until the call returns
};

/// Makes a step in which `attempt` is tried. While that returns -EAGAIN and the deadline has not
/// come, the thread sleeps until `readiness` is met, and tries again in a further step. `attempt`
/// may move the deadline. Returns its last result, or -EINTR.
long retry(SystemCall& call, Wait& wait, const std::function<long()>& attempt,
           const std::function<Readiness()>& readiness);

/// This must follow anything that may have made a waiting call ready.
void wake_ready_waiters();

/// Returns whether a waiting call uses the description.
bool is_in_use(const void* description);

/// What the blocked threads of this process wait for.
struct Expectations {
  bool others = false;   // Another process could end a wait.
  bool outside = false;  // So could something that is no process of the run.
  long call = -1;        // the number of one such call
};
Expectations expectations();

/// Tells the engine that the run now has signals, descriptors or other processes.
void enter_process_model();

/// The child of a fork has none of the waiting threads.
void forget_waiters();

}  // namespace stressmin::kernel
