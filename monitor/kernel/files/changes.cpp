#include "monitor/kernel/files/changes.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "monitor/kernel/system_call.hpp"
#include "os/open_files.hpp"

namespace stressmin::kernel {
namespace {

namespace fs = std::filesystem;

/// What the server holds of the files. It belongs to the mounts of one generation.
struct Holdings {
  std::string directory;
  std::vector<OpenFile> open;
  std::vector<MappedFile> mapped;
};

constinit const Holdings* holdings = nullptr;
constinit std::uint32_t generation_of_holdings = 0;

fs::path absolute_path(int directory, const std::string& path) {
  if (path.starts_with('/')) return path;
  const Unobserved unobserved;
  std::error_code ignored;
  const fs::path start = fs::read_symlink(
      directory == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/" + std::to_string(directory),
      ignored);
  return path.empty() ? start : start / path;
}

std::string plain_path(int directory, const std::string& path) {
  return absolute_path(directory, path).lexically_normal();
}

/// Returns whether an overlay gives this error where the real file system might not.
bool is_suspect(long result) {
  return result == -EROFS || result == -EXDEV || result == -EOVERFLOW || result == -EIO ||
         result == -ENOSPC || result == -EBUSY;
}

std::string name_for_keeper(long result, int directory, const std::string& path,
                            bool follows_link) {
  std::error_code ignored;
  fs::path given = absolute_path(directory, path);
  if (!given.has_filename()) given = given.parent_path();
  const fs::path plain =
      follows_link ? fs::weakly_canonical(given, ignored)
                   : fs::weakly_canonical(given.parent_path(), ignored) / given.filename();
  const bool is_stuck = result == -EXDEV && fs::is_directory(fs::symlink_status(plain, ignored));
  return plain.native() + (is_stuck ? "/" : "");
}

void note_leftovers(Ending ending) {
  const std::vector<std::string> created = process_table->created.all();
  process_table->created.clear();
  for (const std::string& path : created) {
    std::error_code ignored;
    const bool is_inside_another =
        process_table->left_behind.contains(path.substr(0, path.rfind('/')));
    if (is_inside_another || !fs::exists(fs::symlink_status(path, ignored))) continue;
    process_table->left_behind.add(path);
    if (ending != Ending::passed) engine->status().raise(Notice::leftovers);
  }
}

}  // namespace

void note_created(int directory, const std::string& path) {
  if (process_table->sandbox.access.real_files)
    process_table->created.add(plain_path(directory, path));
}

void note_renamed(int from_directory, const std::string& from, int to_directory,
                  const std::string& to, bool moves, bool is_new) {
  if (!process_table->sandbox.access.real_files) return;
  // What was there before the run must never count as its own, under whatever name.
  NameList& created = process_table->created;
  if (moves && !created.contains(plain_path(from_directory, from))) {
    created.remove(plain_path(to_directory, to));
  } else if (is_new) {
    created.add(plain_path(to_directory, to));
  }
}

void note_result(long result, int directory, const std::string& path, bool follows_link) {
  if (!process_table->sandbox.has_private_files() || !(is_suspect(result) || result == -EACCES))
    return;
  const Unobserved unobserved;
  const std::string name = name_for_keeper(result, directory, path, follows_link);
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(name, ignored);
  const bool is_device = fs::is_block_file(status) || fs::is_character_file(status);
  if (!is_suspect(result) && !(is_device && ::access(name.c_str(), R_OK) == 0)) return;
  process_table->sandbox.failed_paths.add(name);
  note_possible_change();
}

void note_failed_move(long result, int from_directory, const std::string& from, int to_directory,
                      const std::string& to) {
  if (result != -EXDEV) {
    note_result(result, from_directory, from, false);
    note_result(result, to_directory, to, false);
  } else if (process_table->sandbox.has_private_files()) {
    const Unobserved unobserved;
    process_table->sandbox.failed_moves.add(name_for_keeper(result, from_directory, from, false) +
                                            SandboxState::kBetweenPaths +
                                            name_for_keeper(result, to_directory, to, false));
  }
}

void keep_files_for_runs() {
  SandboxState& sandbox = process_table->sandbox;
  if (!sandbox.takes_requests) return;
  std::error_code ignored;
  holdings = new Holdings{fs::current_path(ignored), open_files(), mapped_files()};
  sandbox.ask(SandboxState::Request::keep);
}

void begin_files() {
  if (holdings == nullptr) return;
  if (std::exchange(generation_of_holdings, process_table->sandbox.generation) ==
      process_table->sandbox.generation) {
    for (const OpenFile& file : holdings->open)
      native(SYS_lseek, file.descriptor, file.position, SEEK_SET);
  } else {
    native(SYS_chdir, holdings->directory.c_str());
    for (const OpenFile& file : holdings->open) static_cast<void>(file.reopen());
    for (const MappedFile& file : holdings->mapped) static_cast<void>(file.reopen());
  }
  // Neither a write to memory nor a call that is not trapped can be seen.
  if (!holdings->mapped.empty() || !cpu::can_trap()) note_possible_change();
}

void end_files(Ending ending) {
  SandboxState& sandbox = process_table->sandbox;
  if (sandbox.may_have_changed && sandbox.takes_requests) sandbox.ask(SandboxState::Request::renew);
  if (!process_table->created.empty()) note_leftovers(ending);
}

}  // namespace stressmin::kernel
