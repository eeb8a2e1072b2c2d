#include "monitor/kernel/set_up.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <algorithm>
#include <array>

namespace stressmin::kernel {
namespace {

/// These leave nothing behind but memory, descriptors, mappings and the model's own state, each of
/// which says for itself whether a checkpoint can be made of it.
constexpr auto kRepeatable = std::to_array<long>({SYS_clock_gettime,
                                                  SYS_clock_getres,
                                                  SYS_gettimeofday,
                                                  SYS_time,
                                                  SYS_times,
                                                  SYS_getrusage,
                                                  SYS_sysinfo,
                                                  SYS_getpid,
                                                  SYS_gettid,
                                                  SYS_getppid,
                                                  SYS_getcpu,
                                                  SYS_sched_getaffinity,
                                                  SYS_sched_setaffinity,
                                                  SYS_sched_yield,
                                                  SYS_prlimit64,
                                                  SYS_futex,
                                                  SYS_mmap,
                                                  SYS_munmap,
                                                  SYS_mremap,
                                                  SYS_mprotect,
                                                  SYS_membarrier,
                                                  SYS_madvise,
                                                  SYS_close,
                                                  SYS_read,
                                                  SYS_readv,
                                                  SYS_pread64,
                                                  SYS_write,
                                                  SYS_writev,
                                                  SYS_lseek,
                                                  SYS_fstat,
                                                  SYS_stat,
                                                  SYS_lstat,
                                                  SYS_newfstatat,
                                                  SYS_statx,
                                                  SYS_access,
                                                  SYS_faccessat,
                                                  SYS_faccessat2,
                                                  SYS_readlink,
                                                  SYS_readlinkat,
                                                  SYS_getdents64,
                                                  SYS_rt_sigaction,
                                                  SYS_rt_sigprocmask});

constinit RunLocal<std::string, AtCheckpoint::is_copied> set_up_output;

/// A recorded run from a checkpoint has to print again what came before that.
bool keep_output(const SystemCall& call) {
  constexpr std::size_t kMostKept = 64 * 1024;
  const auto size = call.get<std::size_t>(2);
  if (call.number != SYS_write || size > kMostKept - set_up_output->size()) return false;
  set_up_output->append(call.get<const char*>(1), size);
  return true;
}

}  // namespace

bool is_repeatable(const SystemCall& call) {
  if (call.number == SYS_open || call.number == SYS_openat)
    return (call.get<int>(call.number == SYS_open ? 1 : 2) & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0;
  if ((call.number == SYS_write || call.number == SYS_writev) && engine->recorder() != nullptr)
    return keep_output(call);
  if (call.number == SYS_ioctl)
    return call.arguments[1] == TCGETS || call.arguments[1] == TIOCGWINSZ;
  return std::ranges::count(kRepeatable, call.number) > 0;
}

void note_call_of_set_up(const SystemCall& call, bool is_harmless) {
  engine->set_up().offer_checkpoint();
  if (!is_harmless && !is_repeatable(call)) engine->set_up().forbid_checkpoints();
}

std::string output_of_set_up() { return *set_up_output; }

}  // namespace stressmin::kernel
