// The machine that a test sees: the same ids and cores wherever it runs.

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "interpose/primitives.hpp"
#include "interpose/real.hpp"

namespace stressmin {
namespace {

/// With so many cores, a pool that is sized by their count has races.
constexpr int kCores = 4;

int report_affinity(std::size_t size, cpu_set_t* set) {
  CPU_ZERO_S(size, set);
  for (std::size_t core = 0; core < kCores; ++core) CPU_SET_S(core, size, set);
  return 0;
}

}  // namespace

pid_t virtual_thread_id(const Thread& thread) {
  return kVirtualProcessId + static_cast<pid_t>(thread.context);
}

STRESSMIN_EXPORT pid_t getpid() noexcept {
  return this_thread == nullptr ? REAL(getpid)() : kVirtualProcessId;
}

STRESSMIN_EXPORT pid_t getppid() noexcept {
  return this_thread == nullptr ? REAL(getppid)() : kVirtualProcessId - 1;
}

STRESSMIN_EXPORT pid_t gettid() noexcept {
  return this_thread == nullptr ? REAL(gettid)() : virtual_thread_id(*this_thread);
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
  return this_thread == nullptr ? REAL(sched_getcpu)()
                                : static_cast<int>(this_thread->context % kCores);
}

STRESSMIN_EXPORT int sched_getaffinity(pid_t id, std::size_t size, cpu_set_t* set) noexcept {
  return this_thread == nullptr ? REAL(sched_getaffinity)(id, size, set)
                                : report_affinity(size, set);
}

STRESSMIN_EXPORT int pthread_getaffinity_np(pthread_t handle, std::size_t size,
                                            cpu_set_t* set) noexcept {
  return this_thread == nullptr ? REAL(pthread_getaffinity_np)(handle, size, set)
                                : report_affinity(size, set);
}

STRESSMIN_EXPORT int sched_setaffinity(pid_t id, std::size_t size, const cpu_set_t* set) noexcept {
  return this_thread == nullptr ? REAL(sched_setaffinity)(id, size, set) : 0;
}

STRESSMIN_EXPORT int pthread_setaffinity_np(pthread_t handle, std::size_t size,
                                            const cpu_set_t* set) noexcept {
  return this_thread == nullptr ? REAL(pthread_setaffinity_np)(handle, size, set) : 0;
}

}  // namespace stressmin
