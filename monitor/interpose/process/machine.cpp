// What a test can learn of the machine without a system call, and the calls that it makes often.

#include <grp.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <algorithm>
#include <cstring>

#include "monitor/interpose/real.hpp"
#include "monitor/kernel/threads.hpp"

namespace stressmin {

STRESSMIN_EXPORT pid_t getpid() noexcept {
  return this_thread == nullptr ? REAL(getpid)() : process_id;
}
STRESSMIN_EXPORT pid_t gettid() noexcept {
  return this_thread == nullptr ? REAL(gettid)() : this_thread->id;
}
STRESSMIN_EXPORT int get_nprocs() noexcept {
  return this_thread == nullptr ? REAL(get_nprocs)() : kCores;
}
STRESSMIN_EXPORT int get_nprocs_conf() noexcept {
  return this_thread == nullptr ? REAL(get_nprocs_conf)() : kCores;
}

STRESSMIN_EXPORT long sysconf(int name) noexcept {
  const bool asks_for_cores = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;
  return this_thread != nullptr && asks_for_cores ? kCores : REAL(sysconf)(name);
}

STRESSMIN_EXPORT int sched_getcpu() noexcept {
  return this_thread == nullptr ? REAL(sched_getcpu)() : kernel::core_of(*this_thread);
}

STRESSMIN_EXPORT int getcpu(unsigned* core, unsigned* node) noexcept {
  return this_thread == nullptr ? REAL(getcpu)(core, node)
                                : static_cast<int>(model(SYS_getcpu, false, core, node));
}

STRESSMIN_EXPORT int sched_getaffinity(pid_t id, std::size_t size, cpu_set_t* set) noexcept {
  if (this_thread == nullptr) return REAL(sched_getaffinity)(id, size, set);
  std::memset(set, 0, size);
  return static_cast<int>(
      with_errno_of(std::min(model(SYS_sched_getaffinity, false, id, size, set), 0L)));
}

// glibc would send a signal to each thread, to have it change its own ids. All are one thread here.
#define STRESSMIN_ID_FUNCTION(name, parameters, arguments, ...) \
  STRESSMIN_EXPORT int name parameters noexcept {               \
    if (this_thread == nullptr) return REAL(name) arguments;    \
    return static_cast<int>(with_errno_of(model(__VA_ARGS__))); \
  }

// clang-format off
STRESSMIN_ID_FUNCTION(setuid, (uid_t id), (id), SYS_setuid, false, id)
STRESSMIN_ID_FUNCTION(setgid, (gid_t id), (id), SYS_setgid, false, id)
STRESSMIN_ID_FUNCTION(seteuid, (uid_t id), (id), SYS_setresuid, false, -1, id, -1)
STRESSMIN_ID_FUNCTION(setegid, (gid_t id), (id), SYS_setresgid, false, -1, id, -1)
STRESSMIN_ID_FUNCTION(setreuid, (uid_t a, uid_t b), (a, b), SYS_setreuid, false, a, b)
STRESSMIN_ID_FUNCTION(setregid, (gid_t a, gid_t b), (a, b), SYS_setregid, false, a, b)
STRESSMIN_ID_FUNCTION(setresuid, (uid_t a, uid_t b, uid_t c), (a, b, c),
                      SYS_setresuid, false, a, b, c)
STRESSMIN_ID_FUNCTION(setresgid, (gid_t a, gid_t b, gid_t c), (a, b, c),
                      SYS_setresgid, false, a, b, c)
STRESSMIN_ID_FUNCTION(setgroups, (std::size_t count, const gid_t* ids), (count, ids),
                      SYS_setgroups, false, count, ids)
// clang-format on

}  // namespace stressmin
