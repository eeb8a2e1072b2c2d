// Opening a file by its path.

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <array>
#include <cerrno>
#include <memory>
#include <optional>
#include <string>

#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/machine.hpp"
#include "monitor/kernel/files/paths.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {
namespace {

/// Returns whether a FIFO that is open for reading has, or has had, a writer.
bool has_had_writer(int fifo) {
  pollfd entry{.fd = fifo, .events = POLLIN};
  if (native(SYS_poll, &entry, 1, 0) != 0) return true;
  std::array<int, 2> scratch{};
  native(SYS_pipe2, scratch.data(), O_CLOEXEC);
  const long copied = native(SYS_tee, fifo, scratch[1], 1, SPLICE_F_NONBLOCK);
  for (const int end : scratch) native(SYS_close, end);
  return copied != 0;
}

/// Each end of a FIFO waits for the other.
long open_fifo(SystemCall& call, int directory, const std::string& given, const std::string& path,
               int flags) {
  // The writer opens it as it is woken, since nothing else tells whether there is a reader.
  const auto opened = std::make_shared<long>(-ENXIO);
  const auto is_open = [=] {
    if (*opened == -ENXIO)
      *opened = adopt_file(native(SYS_openat, directory, path.c_str(), flags | O_NONBLOCK), given);
    if (*opened < 0) return *opened != -ENXIO;
    return (flags & O_ACCMODE) == O_WRONLY || has_had_writer(static_cast<int>(*opened));
  };
  Wait wait{EventKind::look_up, object_for_path(given)};
  const long result = retry(
      call, wait,
      [&] {
        const bool is_done = is_open();
        wake_ready_waiters();
        return is_done || is_open() ? *opened : -EAGAIN;
      },
      [&] { return Readiness{is_open}; });
  if (result >= 0) native(SYS_fcntl, result, F_SETFL, flags);
  if (result >= 0 || *opened < 0) return result;
  SystemCall closing{call.self, SYS_close, {*opened}, call.caller};
  sys_close(closing);
  return result;
}

long open_at(SystemCall& call, int directory, const char* name, int flags, mode_t mode) {
  if (name == nullptr) return -EFAULT;
  const std::string given = name;
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  const bool writes =
      (flags & O_PATH) == 0 && ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0);
  const bool changes = (flags & (O_CREAT | O_TRUNC)) != 0 &&
                       (!given.starts_with("/dev/") || given.starts_with("/dev/shm/"));
  const bool follows_link =
      (flags & O_NOFOLLOW) == 0 && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
  const bool is_step = step_on_path(call, given, changes);
  const auto finish = [&](long result) {
    return is_step ? end_step_on_path(call, given, changes, result) : result;
  };

  if (const std::optional<long> file = open_machine_file(given, flags))
    return finish(adopt_file(*file, given));
  const std::string path = with_real_ids(given);
  struct stat before {};
  const bool existed = native(SYS_newfstatat, directory, path.c_str(), &before, 0) == 0;
  if (existed && S_ISFIFO(before.st_mode) && (flags & (O_NONBLOCK | O_PATH | O_EXCL)) == 0 &&
      (flags & O_ACCMODE) != O_RDWR && before.st_ino != process_table->output_pipe) {
    finish(0);
    return open_fifo(call, directory, given, path, flags);
  }
  SystemCall opening{
      call.self, SYS_openat, {directory, as_argument(path.c_str()), flags, mode}, call.caller};
  const long result = adopt_file(pass_on(opening), given);
  note_result(result, directory, path, follows_link);
  if (result >= 0 && (writes || !existed) && !S_ISCHR(before.st_mode)) note_possible_change();
  if (result >= 0 && (path == "/proc/self/task" || path == "/proc/self/task/"))
    describe(static_cast<int>(result))->lists_threads = true;
  if (result >= 0 && is_unnamed) note_born(describe(static_cast<int>(result))->file);
  if (result >= 0 && !existed) note_new_file(directory, path);
  if (result >= 0 && existed && (flags & O_TRUNC) != 0) note_modified(FileId(before));
  if (existed && S_ISFIFO(before.st_mode)) wake_ready_waiters();
  return finish(result);
}

}  // namespace

long sys_open(SystemCall& call) {
  return open_at(call, AT_FDCWD, call.get<char*>(0), call.get<int>(1), call.get<mode_t>(2));
}
long sys_openat(SystemCall& call) {
  return open_at(call, call.get<int>(0), call.get<char*>(1), call.get<int>(2), call.get<mode_t>(3));
}
long sys_creat(SystemCall& call) {
  return open_at(call, AT_FDCWD, call.get<char*>(0), O_CREAT | O_WRONLY | O_TRUNC,
                 call.get<mode_t>(1));
}

}  // namespace stressmin::kernel
