#include "harness/worker/parking.hpp"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "harness/worker/children.hpp"
#include "monitor/interpose/pthread/threads.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/processes/turns.hpp"
#include "monitor/kernel/system_call.hpp"
#include "os/processes.hpp"

namespace stressmin {
namespace {

// Each function of libc would cost a new process a page fault, which is more costly than the call.
using kernel::native;

std::size_t index_for(const Request& request) {
  return request.task == Request::Task::batch ? 1 : 0;
}

sigset_t only_child_signal() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGCHLD);
  return set;
}

}  // namespace

WorkerSlot& slot_for(SharedChannel& channel, const Request& request) {
  return channel.slots[index_for(request)];
}

void park(WorkerSlot& slot) {
  slot.is_parked = 1;
  native(SYS_kill, native(SYS_getppid), SIGCHLD);
  while (slot.is_parked == 1) native(SYS_futex, &slot.is_parked, FUTEX_WAIT, 1, nullptr);
}

Workers::Workers(SharedChannel& channel, int socket) : channel_(channel), socket_(socket) {
  const sigset_t set = only_child_signal();
  native(SYS_rt_sigprocmask, SIG_BLOCK, &set, &mask_, sizeof(std::uint64_t));
  // The first places are those of the parked workers, and a library may have started the others.
  kernel::ProcessTable& table = channel.processes;
  table.server = static_cast<pid_t>(native(SYS_getpid));
  const std::vector<pid_t> helpers = children_of(table.server);
  std::copy_n(helpers.begin(), std::min(helpers.size(), table.spared.size() - parked_.size()),
              table.spared.begin() + std::ssize(parked_));
}

bool Workers::has_one_for(const Request& request) const {
  const Parked& parked = parked_[index_for(request)];
  return request.reuses_process && parked.id != 0 && parked.request.test == request.test &&
         parked.request.process == request.process;
}

std::optional<int> Workers::run(const Request& request, const std::function<void()>& job) {
  const bool is_muted = request.task == Request::Task::batch;
  if (!request.reuses_process) return await(start(is_muted, job), nullptr);
  WorkerSlot& slot = slot_for(channel_, request);
  Parked& parked = parked_[index_for(request)];
  if (parked.id != 0 && !has_one_for(request)) {
    native(SYS_kill, parked.id, SIGKILL);
    ::waitpid(std::exchange(parked.id, 0), nullptr, 0);
  }
  slot.is_parked = 0;
  if (parked.id != 0) native(SYS_futex, &slot.is_parked, FUTEX_WAKE, 1);
  const pid_t worker = parked.id != 0 ? std::exchange(parked.id, 0) : start(is_muted, job);
  const std::optional<int> status = await(worker, &slot);
  if (!status) parked = {worker, {.test = request.test, .process = request.process}};
  channel_.processes.spared[index_for(request)] = parked.id;
  return status;
}

void Workers::run_aside(const std::function<void()>& job) { await(start(true, job), nullptr); }

pid_t Workers::start(bool is_muted, const std::function<void()>& job) {
  ThreadContextPool& contexts = process_contexts();
  // Threads that a worker had to make room for are ready-made for all later ones.
  static_cast<void>(contexts.prepare(channel_.status.contexts_needed));
  const long server = native(SYS_getpid);
  const pid_t worker = ::_Fork();  // which, unlike fork, runs no handlers of the program's
  if (worker > 0) return worker;
  if (worker < 0) {
    std::perror("cannot start a worker process");
    ::_exit(2);
  }
  native(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (native(SYS_getppid) != server) ::_exit(2);
  native(SYS_rt_sigprocmask, SIG_SETMASK, &mask_, nullptr, sizeof(std::uint64_t));
  native(SYS_close, socket_);
  native(SYS_close, kPublishedChannel);
  if (is_muted) {
    native(SYS_dup2, STDIN_FILENO, STDOUT_FILENO);  // which is /dev/null
    native(SYS_dup2, STDIN_FILENO, STDERR_FILENO);
  }
  contexts.adopt_process();
  kernel::trap_system_calls();
  job();
  __builtin_unreachable();
}

std::optional<int> Workers::await(pid_t worker, const WorkerSlot* slot) {
  channel_.worker = worker;
  const sigset_t set = only_child_signal();
  int status = 0;
  // The processes that a run leaves behind become the server's.
  for (pid_t ended = 0; ended != worker && ended >= 0;) {
    ended = ::waitpid(-1, &status, WNOHANG);
    if (ended == 0 && slot != nullptr && slot->is_parked == 1) {
      channel_.worker = 0;
      return std::nullopt;
    }
    if (ended == 0) native(SYS_rt_sigtimedwait, &set, nullptr, nullptr, sizeof(std::uint64_t));
    for (Parked& parked : parked_) {
      if (parked.id == ended) parked.id = 0;
    }
  }
  kernel::end_other_processes();
  kernel::end_files(Ending::stopped);
  channel_.worker = 0;
  return status;
}

}  // namespace stressmin
