// The table of system calls. One that it does not have is made for real, and named in a warning.

#include <sys/syscall.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <string>

#include "monitor/kernel/branch.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/set_up.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/undo_log.hpp"
#include "monitor/kernel/waiting.hpp"
#include "os/file_calls.hpp"

namespace stressmin::kernel {
namespace {

using Handler = long (*)(SystemCall& call);

/// These cannot block, and nothing that another thread does changes what they give.
constexpr auto kHarmless = std::to_array<long>({SYS_mincore,
                                                SYS_msync,
                                                SYS_mlock,
                                                SYS_mlock2,
                                                SYS_munlock,

                                                SYS_rseq,
                                                SYS_set_robust_list,
                                                SYS_get_robust_list,
                                                SYS_set_tid_address,
                                                SYS_arch_prctl,
                                                SYS_uname,
                                                SYS_getcwd,
                                                SYS_getuid,
                                                SYS_geteuid,
                                                SYS_getgid,
                                                SYS_getegid,
                                                SYS_getresuid,
                                                SYS_getresgid,
                                                SYS_getgroups,
                                                SYS_getpgrp,
                                                SYS_getrlimit,
                                                SYS_capget,
                                                SYS_sched_get_priority_max,
                                                SYS_sched_get_priority_min,
                                                SYS_fstatfs,
                                                SYS_fadvise64,
                                                SYS_readahead,
                                                SYS_fgetxattr,
                                                SYS_flistxattr,
                                                SYS_inotify_rm_watch,
                                                SYS_get_mempolicy,
                                                SYS_mbind,
                                                SYS_sync});

/// These are harmless too, but change the process in a way that cannot be put back.
constexpr auto kLasting = std::to_array<long>(
    {SYS_setsid, SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid,
     SYS_setfsuid, SYS_setfsgid, SYS_setgroups, SYS_capset, SYS_mlockall, SYS_munlockall,
     SYS_personality, SYS_set_mempolicy});

/// These are frequent, and never get to the kernel.
constexpr auto kOnlyModelled =
    std::to_array<long>({SYS_futex, SYS_sched_yield, SYS_nanosleep, SYS_clock_nanosleep,
                         SYS_clock_gettime, SYS_gettimeofday, SYS_time});

long sys_umask(SystemCall& call) {
  const long before = pass_on(call);
  undo_after_run([=] { native(SYS_umask, before); });
  return before;
}

long as_if_missing(SystemCall& /*call*/) { return -ENOSYS; }

/// Most programs that ask for io_uring can do without it, as they must in many containers.
long refuse_io_uring(SystemCall& /*call*/) {
  engine->status().raise(Notice::no_io_uring);
  return -ENOSYS;
}

long pass_on_and_name(SystemCall& call) {
  note_possible_change();
  WorkerStatus& status = engine->status();
  if (call.number < 0 || static_cast<std::size_t>(call.number) >= status.unknown_calls.size())
    return pass_on(call);
  status.unknown_calls.set(static_cast<std::size_t>(call.number));
  status.note(LastingChange::system_call);
  return pass_on_as_input(call);
}

/// Another thread can tell when these calls are made, if only by the number of a descriptor.
template <Handler Act>
long as_step(SystemCall& call) {
  return is_of_the_loader(call) ? Act(call) : in_plain_step(call, Act);
}

Handler handler_of(long number) {
  switch (number) {
    case SYS_nanosleep: return sys_nanosleep;
    case SYS_clock_nanosleep: return sys_clock_nanosleep;
    case SYS_sched_yield: return sys_sched_yield;
    case SYS_clock_gettime: return sys_clock_gettime;
    case SYS_clock_getres: return sys_clock_getres;
    case SYS_gettimeofday: return sys_gettimeofday;
    case SYS_time: return sys_time;
    case SYS_times: return sys_times;
    case SYS_getrusage: return sys_getrusage;
    case SYS_sysinfo: return sys_sysinfo;
    case SYS_getpid: return sys_getpid;
    case SYS_gettid: return sys_gettid;
    case SYS_getppid: return sys_getppid;
    case SYS_getcpu: return sys_getcpu;
    case SYS_sched_getaffinity: return sys_sched_getaffinity;
    case SYS_sched_setaffinity: return sys_sched_setaffinity;
    case SYS_sched_getscheduler: return sys_sched_getscheduler;
    case SYS_sched_setscheduler: return sys_sched_setscheduler;
    case SYS_sched_getparam: return sys_sched_getparam;
    case SYS_sched_setparam: return sys_sched_setparam;
    case SYS_getpriority: return sys_getpriority;
    case SYS_setpriority: return sys_setpriority;
    case SYS_prctl: return sys_prctl;
    case SYS_getrandom: return sys_getrandom;
    case SYS_getpgid:
    case SYS_getsid:
    case SYS_setpgid:
    case SYS_prlimit64:
    case SYS_sched_rr_get_interval:
    case SYS_process_vm_readv: return sys_with_process_id;
    case SYS_setrlimit: return sys_setrlimit;
    case SYS_sigaltstack: return sys_sigaltstack;
    case SYS_futex: return sys_futex;
    case SYS_mmap: return sys_mmap;
    case SYS_munmap: return sys_munmap;
    case SYS_mremap: return sys_mremap;
    case SYS_mprotect: return sys_mprotect;
    case SYS_membarrier: return sys_membarrier;
    case SYS_madvise: return sys_madvise;
    case SYS_brk: return sys_brk;
    case SYS_umask: return as_step<sys_umask>;
    case SYS_fchdir: return as_step<change_directory>;
    case SYS_close: return sys_close;
    case SYS_close_range: return sys_close_range;
    case SYS_dup: return as_step<sys_dup>;
    case SYS_dup2:
    case SYS_dup3: return sys_dup2;
    case SYS_fcntl: return sys_fcntl;
    case SYS_pipe:
    case SYS_pipe2: return as_step<sys_pipe>;
    case SYS_eventfd:
    case SYS_eventfd2: return as_step<sys_eventfd>;
    case SYS_epoll_create:
    case SYS_epoll_create1: return as_step<sys_epoll_create>;
    case SYS_memfd_create:
    case SYS_inotify_init:
    case SYS_inotify_init1:
    case SYS_pidfd_open: return as_step<sys_open_other>;
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64: return sys_read_or_write;
    case SYS_readv:
    case SYS_writev:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_preadv2:
    case SYS_pwritev2: return sys_readv_or_writev;
    case SYS_recvfrom:
    case SYS_sendto: return sys_recvfrom_or_sendto;
    case SYS_recvmsg:
    case SYS_sendmsg: return sys_recvmsg_or_sendmsg;
    case SYS_recvmmsg:
    case SYS_sendmmsg: return sys_recvmmsg_or_sendmmsg;
    case SYS_sendfile:
    case SYS_splice:
    case SYS_tee:
    case SYS_copy_file_range: return sys_copy_between;
    case SYS_lseek: return sys_lseek;
    case SYS_poll: return sys_poll;
    case SYS_ppoll: return sys_ppoll;
    case SYS_select: return sys_select;
    case SYS_pselect6: return sys_pselect6;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2: return sys_epoll_wait;
    case SYS_epoll_ctl: return sys_epoll_ctl;
    case SYS_timerfd_create: return as_step<sys_timerfd_create>;
    case SYS_timerfd_settime: return sys_timerfd_settime;
    case SYS_timerfd_gettime: return sys_timerfd_gettime;
    case SYS_signalfd:
    case SYS_signalfd4: return as_step<sys_signalfd>;
    case SYS_socket: return as_step<sys_socket>;
    case SYS_socketpair: return as_step<sys_socketpair>;
    case SYS_bind: return sys_bind;
    case SYS_listen: return sys_listen;
    case SYS_shutdown: return sys_shutdown;
    case SYS_connect: return sys_connect;
    case SYS_setsockopt: return as_step<sys_setsockopt>;
    case SYS_getsockopt: return as_step<sys_getsockopt>;
    case SYS_accept:
    case SYS_accept4: return sys_accept;
    case SYS_getsockname:
    case SYS_getpeername: return sys_getsockname;
    case SYS_flock: return sys_flock;
    case SYS_open: return sys_open;
    case SYS_openat: return sys_openat;
    case SYS_creat: return sys_creat;
    case SYS_rename:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_link:
    case SYS_linkat: return sys_rename_or_link;
    case SYS_fstat: return as_step<sys_fstat>;
    case SYS_ftruncate:
    case SYS_fallocate: return as_step<sys_resize>;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_syncfs:
    case SYS_sync_file_range: return sys_sync;
    case SYS_getdents64: return as_step<sys_getdents64>;
    case SYS_rt_sigaction: return as_step<sys_rt_sigaction>;
    case SYS_rt_sigprocmask: return sys_rt_sigprocmask;
    case SYS_rt_sigpending: return sys_rt_sigpending;
    case SYS_kill: return sys_kill;
    case SYS_rt_sigqueueinfo: return sys_rt_sigqueueinfo;
    case SYS_tkill: return sys_tkill;
    case SYS_pause: return sys_pause;
    case SYS_rt_sigsuspend: return sys_rt_sigsuspend;
    case SYS_rt_sigtimedwait: return sys_rt_sigtimedwait;
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo: return sys_tgkill;
    case SYS_alarm: return sys_alarm;
    case SYS_setitimer: return sys_setitimer;
    case SYS_getitimer: return sys_getitimer;
    case SYS_timer_create: return sys_timer_create;
    case SYS_timer_settime: return sys_timer_settime;
    case SYS_timer_gettime: return sys_timer_gettime;
    case SYS_timer_getoverrun: return sys_timer_getoverrun;
    case SYS_timer_delete: return sys_timer_delete;
    case SYS_fork:
    case SYS_vfork: return sys_fork;
    case SYS_clone: return sys_clone;
    case SYS_execve:
    case SYS_execveat: return sys_execve;
    case SYS_wait4: return sys_wait4;
    case SYS_waitid: return sys_waitid;
    case SYS_exit_group: return sys_exit_group;
    case SYS_exit: return sys_exit;
    case SYS_ioctl: return as_step<sys_ioctl>;
    case SYS_io_uring_setup: return refuse_io_uring;
    // libc and most programs then use the older calls that these two extend.
    case SYS_clone3:
    case SYS_openat2: return as_if_missing;
    default: break;
  }
  if (find_file_call(number) != nullptr) return sys_on_path;
  if (std::ranges::count(kHarmless, number) > 0) return pass_on;
  return std::ranges::count(kLasting, number) > 0 ? as_step<pass_on_for_good>
                                                  : as_step<pass_on_and_name>;
}

long on_trapped_call(const cpu::TrappedCall& trapped) {
  if (this_thread == nullptr) return cpu::system_call(trapped.number, trapped.arguments);
  SystemCall call{*this_thread,
                  trapped.number,
                  trapped.arguments,
                  Caller::at(reinterpret_cast<std::uintptr_t>(&trapped.resume_at)),
                  false,
                  &trapped};
  return dispatch(call);
}

}  // namespace

long dispatch(SystemCall& call) {
  const bool is_harmless = std::ranges::count(kHarmless, call.number) > 0;
  if (!engine->set_up().is_over()) note_call_of_set_up(call, is_harmless);
  if (std::ranges::count(kOnlyModelled, call.number) == 0) {
    ++engine->state_for_a_leaf().system_calls;
    if (!is_harmless) note_call_of_branch(call);
  }
  const long result = handler_of(call.number)(call);
  deliver_signals(call.self, call.caller);
  return result;
}

void trap_system_calls() { cpu::arm_trap(on_trapped_call); }

long pass_on_as_input(SystemCall& call) {
  call.self.loop.took_input = true;
  const long result = pass_on(call);
  wake_ready_waiters();
  return result;
}

long pass_on(SystemCall& call) {
  engine->status().blocking_call = call.number;
  const long result = cpu::system_call(call.number, call.arguments);
  engine->status().blocking_call = -1;
  return result;
}

long pass_on_for_good(SystemCall& call) {
  engine->status().note(LastingChange::setting);
  return pass_on(call);
}

void access_buffer(const SystemCall& call, EventKind kind, const void* buffer, std::size_t size) {
  if (size == 0 || call.is_internal()) return;
  engine->step_unless_alone(call.self, kind, buffer, call.caller, {size, MemoryOrder::relaxed});
  engine->check_memory(buffer, size);
  engine->emit_access(call.self);
}

void unsupported(const std::string& what) {
  engine->endings().give_up(
      Ending::unsupported,
      "the test " + what + ", which stressmin cannot control; leave that out of the test");
}

}  // namespace stressmin::kernel
