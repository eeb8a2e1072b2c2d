#pragma once

#include "monitor/kernel/system_call.hpp"

// The handlers of the modelled system calls, by the files that have them.

namespace stressmin::kernel {

// time.cpp
long sys_nanosleep(SystemCall& call);
long sys_clock_nanosleep(SystemCall& call);
long sys_sched_yield(SystemCall& call);
long sys_clock_gettime(SystemCall& call);
long sys_clock_getres(SystemCall& call);
long sys_gettimeofday(SystemCall& call);
long sys_time(SystemCall& call);
long sys_times(SystemCall& call);
long sys_getrusage(SystemCall& call);
long sys_sysinfo(SystemCall& call);

// threads.cpp
long sys_getpid(SystemCall& call);
long sys_gettid(SystemCall& call);
long sys_getppid(SystemCall& call);
long sys_getcpu(SystemCall& call);
long sys_sched_getaffinity(SystemCall& call);
long sys_sched_setaffinity(SystemCall& call);
long sys_sched_getscheduler(SystemCall& call);
long sys_sched_setscheduler(SystemCall& call);
long sys_sched_getparam(SystemCall& call);
long sys_sched_setparam(SystemCall& call);
long sys_getpriority(SystemCall& call);
long sys_setpriority(SystemCall& call);
long sys_prctl(SystemCall& call);
long sys_getrandom(SystemCall& call);
long sys_with_process_id(SystemCall& call);
long sys_setrlimit(SystemCall& call);

// futex.cpp
long sys_futex(SystemCall& call);

// mappings.cpp
long sys_mmap(SystemCall& call);
long sys_mprotect(SystemCall& call);
long sys_membarrier(SystemCall& call);
long sys_madvise(SystemCall& call);
long sys_brk(SystemCall& call);
long sys_munmap(SystemCall& call);
long sys_mremap(SystemCall& call);

// descriptors/table.cpp
long sys_close(SystemCall& call);
long sys_close_range(SystemCall& call);
long sys_dup(SystemCall& call);
long sys_dup2(SystemCall& call);
long sys_fcntl(SystemCall& call);
long sys_ioctl(SystemCall& call);
long sys_pipe(SystemCall& call);
long sys_eventfd(SystemCall& call);
long sys_epoll_create(SystemCall& call);
long sys_open_other(SystemCall& call);

// descriptors/transfers.cpp
long sys_read_or_write(SystemCall& call);
long sys_readv_or_writev(SystemCall& call);
long sys_recvfrom_or_sendto(SystemCall& call);
long sys_recvmsg_or_sendmsg(SystemCall& call);
long sys_recvmmsg_or_sendmmsg(SystemCall& call);
long sys_copy_between(SystemCall& call);
long sys_lseek(SystemCall& call);

// descriptors/polling.cpp
long sys_poll(SystemCall& call);
long sys_ppoll(SystemCall& call);
long sys_select(SystemCall& call);
long sys_pselect6(SystemCall& call);
long sys_epoll_wait(SystemCall& call);
long sys_epoll_ctl(SystemCall& call);

// descriptors/readiness.cpp
long sys_timerfd_create(SystemCall& call);
long sys_timerfd_settime(SystemCall& call);
long sys_timerfd_gettime(SystemCall& call);
long sys_signalfd(SystemCall& call);

// descriptors/sockets.cpp
long sys_socket(SystemCall& call);
long sys_socketpair(SystemCall& call);
long sys_bind(SystemCall& call);
long sys_listen(SystemCall& call);
long sys_shutdown(SystemCall& call);
long sys_connect(SystemCall& call);
long sys_setsockopt(SystemCall& call);
long sys_getsockopt(SystemCall& call);
long sys_accept(SystemCall& call);
long sys_getsockname(SystemCall& call);

// descriptors/file_locks.cpp
long sys_flock(SystemCall& call);
long lock_record(SystemCall& call);

// files/opening.cpp
long sys_open(SystemCall& call);
long sys_openat(SystemCall& call);
long sys_creat(SystemCall& call);

// files/paths.cpp
long sys_on_path(SystemCall& call);
long sys_rename_or_link(SystemCall& call);

// files/descriptor_calls.cpp
long sys_fstat(SystemCall& call);
long sys_resize(SystemCall& call);
long sys_sync(SystemCall& call);
long sys_getdents64(SystemCall& call);

// signals/calls.cpp
long sys_sigaltstack(SystemCall& call);
long sys_rt_sigaction(SystemCall& call);
long sys_rt_sigprocmask(SystemCall& call);
long sys_rt_sigpending(SystemCall& call);
long sys_kill(SystemCall& call);
long sys_rt_sigqueueinfo(SystemCall& call);
long sys_tkill(SystemCall& call);
long sys_pause(SystemCall& call);
long sys_rt_sigsuspend(SystemCall& call);
long sys_rt_sigtimedwait(SystemCall& call);
long sys_tgkill(SystemCall& call);

// signals/timers.cpp
long sys_alarm(SystemCall& call);
long sys_setitimer(SystemCall& call);
long sys_getitimer(SystemCall& call);
long sys_timer_create(SystemCall& call);
long sys_timer_settime(SystemCall& call);
long sys_timer_gettime(SystemCall& call);
long sys_timer_getoverrun(SystemCall& call);
long sys_timer_delete(SystemCall& call);

// processes/children.cpp
long sys_fork(SystemCall& call);
long sys_clone(SystemCall& call);
long sys_execve(SystemCall& call);
long sys_wait4(SystemCall& call);
long sys_waitid(SystemCall& call);

// processes/ending.cpp
long sys_exit_group(SystemCall& call);
long sys_exit(SystemCall& call);

}  // namespace stressmin::kernel
