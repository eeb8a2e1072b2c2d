// The system calls that act on a file by its path, without opening it.

#include "monitor/kernel/files/paths.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/files/times.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/threads.hpp"
#include "monitor/kernel/undo_log.hpp"
#include "os/file_calls.hpp"
#include "trace/names.hpp"

namespace stressmin::kernel {
namespace {

using Effect = FileCall::Effect;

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

void note_effect(const SystemCall& call, Effect effect, std::optional<FileId> file) {
  if (!file) return;
  if (effect == Effect::modify) note_modified(*file);
  if (effect == Effect::set_status) note_status_changed(*file);
  if (effect != Effect::set_times) return;
  const std::array<timespec, 2> explicit_times{};
  const long times = call.arguments[call.number == SYS_utime || call.number == SYS_utimes ? 1 : 2];
  note_times_set(*file, times == 0 || call.number == SYS_utimensat
                            ? reinterpret_cast<const timespec*>(times)
                            : explicit_times.data());
}

/// An overlay can no longer take a real file over once its name is gone, so a change through a
/// descriptor would fail then. This has it do that first, by a call that changes nothing.
void prepare_for_removal(int directory, const std::string& path) {
  if (!process_table->sandbox.has_private_files()) return;
  const std::optional<FileId> file = file_at(directory, path, false);
  bool is_open = process_table->used > 1;
  for_each_description([&](const Description& each) { is_open |= each.file == file; });
  if (is_open) native(SYS_fchownat, directory, path.c_str(), -1, -1, AT_SYMLINK_NOFOLLOW);
}

long act_on_descriptor(SystemCall& call, const FileCall& shape) {
  const long result = pass_on(call);
  if (shape.effect == Effect::look || shape.directory == FileCall::kNo) return result;
  const auto descriptor = call.get<int>(shape.directory);
  note_result(result, descriptor, "", true);
  if (result == 0) note_effect(call, shape.effect, file_at(descriptor, "", true));
  return result;
}

long act_on_path(SystemCall& call, const FileCall& shape, const std::string& given) {
  const int directory =
      shape.directory == FileCall::kNo ? AT_FDCWD : call.get<int>(shape.directory);
  const bool follows_link =
      shape.follows_link &&
      (shape.flags == FileCall::kNo || (call.get<int>(shape.flags) & AT_SYMLINK_NOFOLLOW) == 0);
  const std::string path = with_real_ids(given);
  call.arguments[shape.path] = as_argument(path.c_str());
  if (shape.effect == Effect::remove) prepare_for_removal(directory, path);
  const long result = call.number == SYS_chdir ? change_directory(call) : pass_on(call);
  if (shape.effect == Effect::look) return result;
  note_result(result, directory, path, follows_link);
  if (result < 0) return result;
  if (shape.effect == Effect::create) note_new_file(directory, path);
  if (shape.effect == Effect::remove) note_directory_modified(directory, path);
  note_effect(call, shape.effect, file_at(directory, path, follows_link));
  return result;
}

void correct_result(const SystemCall& call) {
  if (call.number == SYS_stat || call.number == SYS_lstat)
    correct_times(*call.get<struct stat*>(1));
  if (call.number == SYS_newfstatat) correct_times(*call.get<struct stat*>(2));
  if (call.number == SYS_statx) correct_times(*call.get<struct statx*>(4));
}

}  // namespace

Object object_for_path(const std::string& path) {
  // Threads may spell one path in different ways, and the last part is what they have in common.
  return Object('"' + std::string(file_name(path.substr(0, path.find_last_not_of('/') + 1))) + '"');
}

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
    engine->state().loops.note_progress(call.self);
  }
  // Only another process can change what a loop finds at a path without a step.
  call.self.loop.took_input = true;
  return emit_result(call.self, result);
}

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

void note_new_file(int directory, const std::string& path) {
  if (const auto file = file_at(directory, path, false)) note_born(*file);
  note_directory_modified(directory, path);
  note_created(directory, path);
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

long sys_on_path(SystemCall& call) {
  const FileCall& shape = *find_file_call(call.number);
  const bool changes = shape.effect != Effect::look;
  if (changes) note_possible_change();
  const char* name = shape.path == FileCall::kNo ? nullptr : call.get<const char*>(shape.path);
  long result = 0;
  if (name == nullptr || *name == '\0') {
    result = act_on_descriptor(call, shape);
  } else {
    const std::string path = name;
    const bool is_step = step_on_path(call, path, changes);
    result = act_on_path(call, shape, path);
    if (is_step) end_step_on_path(call, path, changes, result);
  }
  if (result >= 0) correct_result(call);
  return result;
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
  const std::string source = call.get<char*>(is_plain ? 0 : 1);
  const std::string target = call.get<char*>(is_plain ? 1 : 3);

  step_on_path(call, target, true);
  note_possible_change();
  const bool is_new = !file_at(to_directory, target, false);
  if (renames && !is_new) prepare_for_removal(to_directory, target);
  const long result = native(renames ? SYS_renameat2 : SYS_linkat, from_directory,
                             with_real_ids(source).c_str(), to_directory, target.c_str(), flags);
  if (result != 0) {
    note_failed_move(result, from_directory, source, to_directory, target);
    return end_step_on_path(call, target, true, result);
  }
  if (renames) note_directory_modified(from_directory, source);
  note_directory_modified(to_directory, target);
  note_renamed(from_directory, source, to_directory, target, renames, is_new);
  object_for_path(source).acquire(call.self);
  return end_step_on_path(call, target, true, 0);
}

}  // namespace stressmin::kernel
