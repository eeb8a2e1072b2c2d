#include "os/file_calls.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

namespace stressmin {

std::span<const FileCall> all_file_calls() {
  using enum FileCall::Effect;
  constexpr std::int8_t kNo = FileCall::kNo;
  static constexpr auto kCalls = std::to_array<FileCall>({
      {SYS_stat, look, kNo, 0, true},
      {SYS_lstat, look, kNo, 0, false},
      {SYS_newfstatat, look, 0, 1, true, 3},
      {SYS_statx, look, 0, 1, true, 2},
      {SYS_access, look, kNo, 0, true},
      {SYS_faccessat, look, 0, 1, true},
      {SYS_faccessat2, look, 0, 1, true, 3},
      {SYS_readlink, look, kNo, 0, false},
      {SYS_readlinkat, look, 0, 1, false},
      {SYS_statfs, look, kNo, 0, true},
      {SYS_getxattr, look, kNo, 0, true},
      {SYS_lgetxattr, look, kNo, 0, false},
      {SYS_listxattr, look, kNo, 0, true},
      {SYS_llistxattr, look, kNo, 0, false},
      {SYS_chdir, look, kNo, 0, true},
      {SYS_inotify_add_watch, look, kNo, 1, true},
      {SYS_truncate, modify, kNo, 0, true},
      {SYS_chmod, set_status, kNo, 0, true},
      {SYS_fchmodat, set_status, 0, 1, true},
      {SYS_fchmod, set_status, 0, kNo, true},
      {SYS_chown, set_status, kNo, 0, true},
      {SYS_lchown, set_status, kNo, 0, false},
      {SYS_fchownat, set_status, 0, 1, true, 4},
      {SYS_fchown, set_status, 0, kNo, true},
      {SYS_setxattr, set_status, kNo, 0, true},
      {SYS_lsetxattr, set_status, kNo, 0, false},
      {SYS_fsetxattr, set_status, 0, kNo, true},
      {SYS_removexattr, set_status, kNo, 0, true},
      {SYS_lremovexattr, set_status, kNo, 0, false},
      {SYS_fremovexattr, set_status, 0, kNo, true},
      {SYS_utime, set_times, kNo, 0, true},
      {SYS_utimes, set_times, kNo, 0, true},
      {SYS_futimesat, set_times, 0, 1, true},
      {SYS_utimensat, set_times, 0, 1, true, 3},
      {SYS_mkdir, create, kNo, 0, false},
      {SYS_mkdirat, create, 0, 1, false},
      {SYS_mknod, create, kNo, 0, false},
      {SYS_mknodat, create, 0, 1, false},
      {SYS_symlink, create, kNo, 1, false},
      {SYS_symlinkat, create, 1, 2, false},
      {SYS_unlink, remove, kNo, 0, false},
      {SYS_unlinkat, remove, 0, 1, false},
      {SYS_rmdir, remove, kNo, 0, false},
  });
  return kCalls;
}

const FileCall* find_file_call(long number) {
  const std::span<const FileCall> calls = all_file_calls();
  const auto found = std::ranges::find(calls, number, &FileCall::number);
  return found == calls.end() ? nullptr : &*found;
}

}  // namespace stressmin
