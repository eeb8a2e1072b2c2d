#include "harness/worker/forking_brancher.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "monitor/kernel/branch.hpp"

namespace stressmin {

using kernel::native;

void ForkingBrancher::branch() {
  const std::uint64_t work = engine->work();
  const bool differ_by_seed = batch_.specs.empty() && !batch_.vary_scenario;
  if (work < 2 * kWorkOfABranch || !differ_by_seed || batch_.goal != Batch::Goal::failure ||
      !kernel::can_branch())
    return;
  saved_work_ = work - kWorkOfABranch;
  while (channel_.next_run + 1 < batch_.first + batch_.count && !channel_.stop && fork_a_run()) {
    channel_.in_run = true;
    batch_.select(channel_.next_run);
  }
  kernel::watch_branch(is_branch_ ? +[] { end_branch(false); } : +[] {});
}

bool ForkingBrancher::fork_a_run() {
  const long worker = native(SYS_getpid);
  // The test must get no signal when the branch ends.
  const long child = native(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    native(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (native(SYS_getppid) != worker) end_branch(false);
    const cpu::TrapPause pause;
    kernel::trap_system_calls();
    is_branch_ = true;
  }
  if (child <= 0) return false;
  channel_.worker = static_cast<pid_t>(child);
  int status = -1;
  while (native(SYS_wait4, child, &status, __WALL, nullptr) == -EINTR) {
  }
  channel_.worker = static_cast<pid_t>(worker);
  return status == 0;
}

void ForkingBrancher::discount(Outcome& outcome) {
  const std::uint64_t saved = std::exchange(saved_work_, 0);
  if (saved != 0 && kernel::has_stayed_in_branch()) outcome.work -= saved;
}

void ForkingBrancher::end_branch(bool is_accounted_for) {
  native(SYS_exit_group, is_accounted_for ? 0 : 1);
  __builtin_unreachable();
}

}  // namespace stressmin
