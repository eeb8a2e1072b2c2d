// The system calls that act on paths.

#include "kernel/files/paths.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/descriptors/table.hpp"
#include "kernel/files/machine.hpp"
#include "kernel/files/overlay.hpp"
#include "kernel/handlers.hpp"
#include "kernel/processes/turns.hpp"
#include "kernel/threads.hpp"
#include "kernel/undo_log.hpp"
#include "kernel/waiting.hpp"
#include "os/descriptor.hpp"
#include "trace/names.hpp"

namespace stressmin::kernel {
namespace {

enum class Intent : std::uint8_t { look, modify, set_status, set_times, create, remove };

constexpr std::int8_t kNo = -1;

/// Which arguments of a system call say where it acts.
struct PathCall {
  long number;
  Intent intent;
  std::int8_t directory;
  std::int8_t path;
  bool follows_link;
  std::int8_t flags = kNo;  // that may have AT_SYMLINK_NOFOLLOW
};

using enum Intent;
constexpr auto kPathCalls = std::to_array<PathCall>({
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
    {SYS_unlink, Intent::remove, kNo, 0, false},
    {SYS_unlinkat, Intent::remove, 0, 1, false},
    {SYS_rmdir, Intent::remove, kNo, 0, false},
});

bool are_private() { return process_table->has_private_files; }

/// The ids that the test sees mean nothing to /proc.
std::string with_real_ids(std::string path) {
  const std::string own = "/proc/" + std::to_string(process_id);
  if (path.starts_with(own) && (path.size() == own.size() || path[own.size()] == '/'))
    path.replace(0, own.size(), "/proc/self");
  constexpr std::string_view kTasks = "/proc/self/task/";
  if (!path.starts_with(kTasks)) return path;
  const std::size_t end = std::min(path.find('/', kTasks.size()), path.size());
  const auto id = static_cast<pid_t>(std::strtol(path.c_str() + kTasks.size(), nullptr, 10));
  return id != 0 && find_thread(id) != nullptr ? path.replace(0, end, "/proc/thread-self") : path;
}

/// Makes the step of a call on a path, unless no thread of a test changes such files.
bool step_on_path(SystemCall& call, const std::string& path, bool changes) {
  const auto is_in = [&](std::string_view tree) { return path.starts_with(tree); };
  if (is_of_the_loader(call) ||
      (!changes &&
       std::ranges::any_of(std::array{"/proc/", "/sys/", "/etc/", "/usr/", "/dev/"}, is_in) &&
       !is_in("/dev/shm/")))
    return false;
  engine->step_unless_alone(call.self, changes ? EventKind::change : EventKind::look_up,
                            object_for_path(path).address(), call.caller);
  return true;
}

long end_step_on_path(SystemCall& call, const std::string& path, bool changes, long result) {
  const Object object = object_for_path(path);
  object.acquire(call.self);
  if (changes && result >= 0) {
    object.release(call.self);
    engine->state().loops.spin.progress(call.self);
  }
  // Only another process can change what a loop finds at a path without a step.
  call.self.spin.took_input = true;
  return emit_result(call.self, result);
}

std::optional<FileId> file_at(int directory, const std::string& path, bool follows_link) {
  struct stat status {};
  const long error = native(SYS_newfstatat, directory, path.c_str(), &status,
                            AT_EMPTY_PATH | (follows_link ? 0 : AT_SYMLINK_NOFOLLOW));
  return error == 0 ? std::optional(FileId(status)) : std::nullopt;
}

void note_directory_modified(int directory, const std::string& path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (const auto parent =
          file_at(directory, slash == std::string::npos ? "." : path.substr(0, slash + 1), true))
    note_modified(*parent);
}

long prepare(Place& place, Intent intent) {
  if (place.error != 0 || place.is_exempt) return place.error;
  if (intent == create) return place.exists() ? -EEXIST : make_room(place);
  if (!place.exists()) return -ENOENT;
  if (intent == look || (intent == modify && !S_ISREG(place.mode))) return 0;
  if (intent == modify && !place.is_own) {
    if (const long error = native(SYS_access, place.real.c_str(), W_OK); error != 0) return error;
  }
  return copy_up(place);
}

long redirect(int directory, std::string& path, Intent intent, bool follows_link) {
  if (!are_private() || path.empty() || (intent == look && process_table->private_root[0] == '\0'))
    return 0;
  Place place = find_place(directory, path, follows_link);
  const long error = prepare(place, intent);
  path = place.real;
  return error;
}

long remove_private(int directory, const std::string& path, bool is_directory) {
  Place place = find_place(directory, path, false);
  if (place.is_exempt) return -EPERM;
  if (const long error = prepare(place, look); error != 0) return error;
  if (S_ISDIR(place.mode) != is_directory) return is_directory ? -ENOTDIR : -EISDIR;
  if (is_directory && list_directory(place).entries.size() > 2) return -ENOTEMPTY;
  if (const long error = make_room(place); error != 0) return error;
  if (place.is_own) {
    if (const long error = native(is_directory ? SYS_rmdir : SYS_unlink, place.real.c_str());
        error != 0)
      return error;
  }
  if (place.has_lower) hide(place.path);
  return 0;
}

/// A descriptor that was opened only for reading may still be of the real file.
long redirect_descriptor(int& descriptor, Descriptor& reopened) {
  Place place = find_place(descriptor, "", false);
  if (!are_private() || place.error != 0 || place.is_exempt || !place.exists()) return 0;
  if (const long error = copy_up(place); error != 0) return error;
  reopened = Descriptor(
      static_cast<int>(native(SYS_open, place.real.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
  if (reopened) descriptor = reopened.number();
  return 0;
}

void note_effect(const SystemCall& call, Intent intent, std::optional<FileId> file) {
  if (!file) return;
  if (intent == modify) note_modified(*file);
  if (intent == set_status) note_status_changed(*file);
  if (intent != set_times) return;
  const std::array<timespec, 2> explicit_times{};
  const long times = call.arguments[call.number == SYS_utime || call.number == SYS_utimes ? 1 : 2];
  note_times_set(*file, times == 0 || call.number == SYS_utimensat
                            ? reinterpret_cast<const timespec*>(times)
                            : explicit_times.data());
}

long act_on_descriptor(SystemCall& call, const PathCall& shape) {
  if (shape.intent == look || shape.directory == kNo) return pass_on(call);
  auto descriptor = call.get<int>(shape.directory);
  const Unobserved unobserved;
  Descriptor reopened;
  if (const long error = are_private() ? redirect_descriptor(descriptor, reopened) : 0; error != 0)
    return error;
  call.arguments[shape.directory] = descriptor;
  const long result = pass_on(call);
  if (result == 0) note_effect(call, shape.intent, file_at(descriptor, "", true));
  return result;
}

long act_on_path(SystemCall& call, const PathCall& shape, const std::string& given) {
  const int directory = shape.directory == kNo ? AT_FDCWD : call.get<int>(shape.directory);
  const bool follows_link =
      shape.follows_link &&
      (shape.flags == kNo || (call.get<int>(shape.flags) & AT_SYMLINK_NOFOLLOW) == 0);
  std::string path = with_real_ids(given);
  if (shape.intent == Intent::remove && are_private())
    return remove_private(directory, path,
                          call.number == SYS_rmdir || (call.number == SYS_unlinkat &&
                                                       (call.get<int>(2) & AT_REMOVEDIR) != 0));
  if (const long error = redirect(directory, path, shape.intent, follows_link); error != 0)
    return error;
  call.arguments[shape.path] = as_argument(path.c_str());
  const long result = call.number == SYS_chdir ? change_directory(call) : pass_on(call);
  if (result < 0 || shape.intent == look) return result;
  if (shape.intent == create) note_created(directory, given);
  if (shape.intent == Intent::remove) note_directory_modified(directory, path);
  note_effect(call, shape.intent, file_at(directory, path, follows_link));
  return result;
}

/// Puts the path that the test knows in place of a private one.
long give_visible_path(char* buffer, long size) {
  const std::string visible = visible_path({buffer, static_cast<std::size_t>(size)});
  return static_cast<long>(visible.copy(buffer, static_cast<std::size_t>(size)));
}

void correct_result(const SystemCall& call, long& result) {
  switch (call.number) {
    case SYS_stat:
    case SYS_lstat: return correct_times(*call.get<struct stat*>(1));
    case SYS_newfstatat: return correct_times(*call.get<struct stat*>(2));
    case SYS_statx: return correct_times(*call.get<struct statx*>(4));
    case SYS_readlink:
    case SYS_readlinkat:
      result = give_visible_path(call.get<char*>(call.number == SYS_readlink ? 1 : 2), result);
      return;
    default: return;
  }
}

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
  std::string path = with_real_ids(given);
  if (are_private() && !path.empty()) {
    Place place = find_place(directory, path, follows_link);
    const Intent intent = (flags & O_CREAT) != 0 && (!place.exists() || (flags & O_EXCL) != 0)
                              ? create
                          : is_unnamed ? set_status
                          : writes     ? modify
                                       : look;
    if (const long error = prepare(place, intent); error != 0) return finish(error);
    path = place.real;
  }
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
  if (result >= 0 && (path == "/proc/self/task" || path == "/proc/self/task/"))
    describe(static_cast<int>(result))->lists_threads = true;
  if (result >= 0 && is_unnamed) note_born(describe(static_cast<int>(result))->file);
  if (result >= 0 && !existed) note_created(directory, given);
  if (result >= 0 && existed && (flags & O_TRUNC) != 0) note_modified(FileId(before));
  if (existed && S_ISFIFO(before.st_mode)) wake_ready_waiters();
  return finish(result);
}

/// `from` and `to` are the real paths afterwards.
long prepare_two_paths(bool renames, unsigned flags, Place& from, Place& to) {
  if (const long error = prepare(from, look); error != 0) return error;
  if (to.error != 0) return to.error;
  if (from.is_exempt || to.is_exempt) return to.is_exempt ? -EXDEV : prepare(to, create);
  if (to.exists() && (!renames || (flags & RENAME_NOREPLACE) != 0)) return -EEXIST;
  // A directory is moved by copying all of it, so what is bound to fail has to fail first.
  if (S_ISDIR(from.mode)) {
    if (!renames) return -EPERM;
    if (from.path.empty() || to.path.empty()) return -EBUSY;
    if (to.path.starts_with(from.path + '/')) return -EINVAL;
    if (to.exists() && !S_ISDIR(to.mode) && (flags & RENAME_EXCHANGE) == 0) return -ENOTDIR;
  }
  if (from.path == to.path) {
    from.has_lower = to.has_lower = false;
    return 0;
  }
  if (S_ISDIR(to.mode) && (flags & RENAME_EXCHANGE) == 0) {
    if (!S_ISDIR(from.mode)) return -EISDIR;
    if (list_directory(to).entries.size() > 2) return -ENOTEMPTY;
  }
  if (const long error = renames ? make_room(from) : 0; error != 0) return error;
  if (const long error = make_room(to); error != 0) return error;
  if (const long error = to.exists() ? copy_up(to, true) : 0; error != 0) return error;
  return copy_up(from, renames);
}

Listing list_threads() {
  Listing listing{{{1, DT_DIR, "."}, {1, DT_DIR, ".."}}};
  for (const Thread* thread : engine->threads().live()) {
    if (!thread->is_helper) listing.entries.push_back({1, DT_DIR, std::to_string(thread->id)});
  }
  return listing;
}

std::string absolute_path(int directory, const std::string& path) {
  if (path.starts_with('/')) return path;
  const Unobserved unobserved;
  std::error_code ignored;
  return (std::filesystem::read_symlink(directory == AT_FDCWD
                                            ? "/proc/self/cwd"
                                            : "/proc/self/fd/" + std::to_string(directory),
                                        ignored) /
          path)
      .lexically_normal();
}

}  // namespace

Object object_for_path(const std::string& path) {
  // Threads may spell one path in different ways, and the last part is what they have in common.
  return Object('"' + std::string(file_name(path.substr(0, path.find_last_not_of('/') + 1))) + '"');
}

long change_directory(SystemCall& call) {
  std::string before(PATH_MAX, '\0');
  if (native(SYS_getcwd, before.data(), before.size()) < 0) return pass_on_for_good(call);
  undo_after_run([=] { native(SYS_chdir, before.c_str()); });
  return pass_on(call);
}

bool is_of_the_loader(const SystemCall& call) {
  if (!call.is_internal()) return false;
  const std::uint32_t module = engine->modules().find(call.caller.return_address());
  return file_name(engine->modules().all()[module].path).starts_with("ld-linux");
}

long redirect_to_look(int directory, std::string& path) {
  return redirect(directory, path, look, true);
}
long redirect_to_create(int directory, std::string& path) {
  return redirect(directory, path, create, false);
}

void note_created(int directory, const std::string& path) {
  std::string real = path;
  redirect(directory, real, look, false);
  if (const auto file = file_at(directory, real, false)) note_born(*file);
  note_directory_modified(directory, real);
  if (are_private()) return;

  process_table->created.add(absolute_path(directory, path));
}

void begin_files(bool are_private, std::span<const std::string> hidden) {
  process_table->has_private_files = are_private;
  process_table->port_count = process_table->abstract_names.size = 0;
  for (const std::string& path : hidden) hide(path);
}

void end_files(Ending ending) {
  const bool has_ended_early = ending != Ending::passed && ending != Ending::failed;
  discard_private_files();
  if (process_table->created.size == 0) return;
  const std::vector<std::string> created = process_table->created.all();
  process_table->created.size = 0;
  for (auto path = created.rbegin(); has_ended_early && path != created.rend(); ++path) {
    if (native(SYS_unlink, path->c_str()) == -EISDIR) native(SYS_rmdir, path->c_str());
  }
  for (const std::string& path : created) {
    const bool is_inside_another =
        process_table->left_behind.contains(path.substr(0, path.rfind('/')));
    if (is_inside_another || !file_at(AT_FDCWD, path, false)) continue;
    process_table->left_behind.add(path);
    if (ending == Ending::failed) engine->status().raise(Notice::leftovers);
  }
}

bool acts_on_a_path(long number) {
  return std::ranges::count(kPathCalls, number, &PathCall::number) > 0;
}

long sys_on_path(SystemCall& call) {
  const PathCall& shape = *std::ranges::find(kPathCalls, call.number, &PathCall::number);
  const char* name = shape.path == kNo ? nullptr : call.get<const char*>(shape.path);
  long result = 0;
  if (name == nullptr || *name == '\0') {
    result = act_on_descriptor(call, shape);
  } else {
    const std::string path = name;
    const bool is_step = step_on_path(call, path, shape.intent != look);
    result = act_on_path(call, shape, path);
    if (is_step) end_step_on_path(call, path, shape.intent != look, result);
  }
  if (result >= 0) correct_result(call, result);
  return result;
}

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

long sys_rename_or_link(SystemCall& call) {
  const bool renames = call.number != SYS_link && call.number != SYS_linkat;
  const bool is_plain = call.number == SYS_link || call.number == SYS_rename;
  const int from_directory = is_plain ? AT_FDCWD : call.get<int>(0);
  const int to_directory = is_plain ? AT_FDCWD : call.get<int>(2);
  const unsigned flags =
      call.number == SYS_renameat2 || call.number == SYS_linkat ? call.get<unsigned>(4) : 0;
  if (call.arguments[is_plain ? 0 : 1] == 0 || call.arguments[is_plain ? 1 : 3] == 0)
    return -EFAULT;
  Place from{.real = call.get<char*>(is_plain ? 0 : 1)};
  Place to{.real = call.get<char*>(is_plain ? 1 : 3)};
  const std::string source = from.real;
  const std::string target = to.real;

  step_on_path(call, target, true);
  const bool is_new = !file_at(to_directory, target, false);
  long result = 0;
  if (are_private()) {
    from = source.empty()
               ? Place{.is_exempt = true}
               : find_place(from_directory, source, !renames && (flags & AT_SYMLINK_FOLLOW) != 0);
    to = find_place(to_directory, target, false);
    result = prepare_two_paths(renames, flags, from, to);
  }
  if (result == 0)
    result = native(renames ? SYS_renameat2 : SYS_linkat, from_directory, from.real.c_str(),
                    to_directory, to.real.c_str(), flags);
  if (result != 0) return end_step_on_path(call, target, true, result);
  if (renames && from.has_lower) hide(from.path);
  if (renames && to.has_lower) hide(to.path);
  note_directory_modified(to_directory, to.real);
  // What was there before the run must never count as its own, under whatever name.
  PathList& created = process_table->created;
  if (renames && !created.contains(absolute_path(from_directory, source))) {
    created.remove(absolute_path(to_directory, target));
  } else if (is_new && !are_private()) {
    created.add(absolute_path(to_directory, target));
  }
  object_for_path(source).acquire(call.self);
  return end_step_on_path(call, target, true, 0);
}

long sys_fstat(SystemCall& call) {
  const long result = pass_on(call);
  if (result == 0) correct_times(*call.get<struct stat*>(1));
  return result;
}

long sys_resize(SystemCall& call) {
  const long result = pass_on(call);
  if (result == 0) note_modified(describe(call.get<int>(0))->file);
  return result;
}

long sys_sync(SystemCall& call) {
  // What a run writes need not outlast a crash of the machine, and this would take milliseconds.
  const SharedDescription file = describe(call.get<int>(0));
  return file != nullptr && file->kind == Description::Kind::file ? 0 : pass_on(call);
}

long sys_getcwd(SystemCall& call) {
  if (!are_private()) return pass_on(call);
  std::array<char, PATH_MAX> real{};
  if (const long size = native(SYS_getcwd, real.data(), real.size()); size < 0) return size;
  const std::string path = visible_path(real.data());
  if (path.size() >= call.get<std::size_t>(1)) return -ERANGE;
  std::memcpy(call.get<char*>(0), path.c_str(), path.size() + 1);
  return static_cast<long>(path.size() + 1);
}

long sys_getdents64(SystemCall& call) {
  call.self.spin.took_input = true;
  const SharedDescription directory = describe(call.get<int>(0));
  if (directory == nullptr || !(are_private() || directory->lists_threads)) return pass_on(call);
  if (!directory->listing && directory->lists_threads) directory->listing = list_threads();
  if (!directory->listing) {
    const Place place = find_place(directory->number, "", false);
    if (place.error != 0 || !S_ISDIR(place.mode)) return pass_on(call);
    directory->listing = list_directory(place);
  }
  Listing& listing = *directory->listing;
  std::size_t size = 0;
  for (; listing.position < listing.entries.size(); ++listing.position) {
    const Listing::Entry& entry = listing.entries[listing.position];
    const std::size_t length =
        round_up(offsetof(dirent64, d_name) + entry.name.size() + 1, alignof(dirent64));
    if (size + length > call.get<unsigned>(2)) return size == 0 ? -EINVAL : static_cast<long>(size);
    dirent64 record{entry.inode,
                    static_cast<off64_t>(listing.position + 1),
                    static_cast<unsigned short>(length),
                    entry.type,
                    {}};
    entry.name.copy(record.d_name, sizeof record.d_name - 1);
    std::memcpy(call.get<char*>(1) + size, &record, length);
    size += length;
  }
  return static_cast<long>(size);
}

}  // namespace stressmin::kernel
