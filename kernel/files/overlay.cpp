#include "kernel/files/overlay.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernel/descriptors/table.hpp"
#include "kernel/processes/table.hpp"
#include "kernel/system_call.hpp"
#include "os/files.hpp"

namespace stressmin::kernel {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

bool has_root() { return process_table->private_root[0] != '\0'; }

std::string root() {
  if (has_root()) return process_table->private_root.data();
  const Unobserved unobserved;
  std::error_code error;
  std::string name =
      fs::canonical(process_table->temporary_directory.data(), error) / "stressmin-files-XXXXXX";
  if (error || name.size() >= process_table->private_root.size() ||
      ::mkdtemp(name.data()) == nullptr)
    engine->give_up(Ending::limit, "no directory for private files can be made in " +
                                       std::string(process_table->temporary_directory.data()) +
                                       "; set TMPDIR");
  name.copy(process_table->private_root.data(), name.size());
  process_table->private_root[name.size()] = '\0';
  for (const char* part : {"/files", "/gone"}) native(SYS_mkdir, (name + part).c_str(), S_IRWXU);
  return name;
}

std::string own_path(const std::string& path) { return root() + "/files" + path; }
std::string whiteout_of(const std::string& path) {
  return root() + "/gone/" + std::to_string(hash_text(path));
}
std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

mode_t mode_at(const std::string& path) {
  struct stat status {};
  return native(SYS_lstat, path.empty() ? "/" : path.c_str(), &status) == 0 ? status.st_mode : 0;
}

std::string link_at(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const long size = native(SYS_readlink, path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max(size, 0L))};
}

bool is_exempt(const std::string& path) {
  const auto is_in = [&](std::string_view tree) {
    return path.starts_with(tree) && (path.size() == tree.size() || path[tree.size()] == '/');
  };
  return is_in("/proc") || is_in("/sys") || (is_in("/dev") && path != "/dev" && !is_in("/dev/shm"));
}

/// The root directory has the empty path.
Place child_of(const Place& directory, const std::string& name) {
  Place place{.path = directory.path + '/' + name};
  const mode_t own = directory.is_own && has_root() ? mode_at(own_path(place.path)) : 0;
  const bool is_hidden =
      !directory.has_lower || (has_root() && mode_at(whiteout_of(place.path)) != 0);
  const mode_t lower = is_hidden ? 0 : mode_at(place.path);
  place.mode = own != 0 ? own : lower;
  place.is_own = own != 0;
  place.has_lower = lower != 0;
  place.real = place.is_own ? own_path(place.path) : place.path;
  return place;
}

void push_components(std::vector<std::string>& stack, const std::string& path) {
  for (std::size_t end = path.size(); end > 0;) {
    const std::size_t slash = path.rfind('/', end - 1);
    const std::size_t begin = slash == std::string::npos ? 0 : slash + 1;
    if (begin < end) stack.push_back(path.substr(begin, end - begin));
    end = begin == 0 ? 0 : slash;
  }
}

long make_own_directory(const std::string& path) {
  if (path.empty() || mode_at(own_path(path)) != 0) return 0;
  if (const long error = make_own_directory(parent_of(path)); error != 0) return error;
  const long error = native(SYS_mkdir, own_path(path).c_str(), S_IRWXU);
  return error != 0 ? error : native(SYS_chmod, own_path(path).c_str(), mode_at(path) | S_IRWXU);
}

long copy_file(const Place& place, const std::string& copy) {
  const Unobserved unobserved;
  struct stat status {};
  native(SYS_lstat, place.real.c_str(), &status);
  std::error_code error;
  if (S_ISREG(place.mode) || S_ISLNK(place.mode)) {
    fs::copy(place.real, copy, fs::copy_options::copy_symlinks, error);
  } else if (native(SYS_mknod, copy.c_str(), place.mode, status.st_rdev) != 0) {
    return -EPERM;
  }
  const std::array times = {status.st_atim, status.st_mtim};
  native(SYS_utimensat, AT_FDCWD, copy.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  if (!error && S_ISREG(place.mode)) reopen_descriptions(FileId(status), copy);
  return -error.value();
}

void add_entries(std::map<std::string, Listing::Entry>& entries, const std::string& directory) {
  const Unobserved unobserved;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), ::closedir);
  while (const dirent* entry = stream == nullptr ? nullptr : ::readdir(stream.get()))
    entries[entry->d_name] = {entry->d_ino, entry->d_type, entry->d_name};
}

}  // namespace

Place find_place(int directory, const std::string& path, bool follows_link) {
  std::vector<std::string> left;
  push_components(left, path);
  if (!path.starts_with('/')) {
    const std::string start = link_at(
        directory == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/" + std::to_string(directory));
    if (!start.starts_with('/')) return {.error = start.empty() ? -EBADF : -ENOTDIR};
    push_components(left, visible_path(start));
  }
  const bool wants_directory = path.ends_with('/');
  std::vector<Place> chain = {
      {.real = "/", .mode = mode_at("/"), .is_own = true, .has_lower = true}};
  for (int links = 0; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (!S_ISDIR(chain.back().mode)) return {.error = chain.back().exists() ? -ENOTDIR : -ENOENT};
    if (name == ".." && chain.size() > 1) chain.pop_back();
    if (name == "." || name == "..") continue;
    if (name.size() > NAME_MAX) return {.error = -ENAMETOOLONG};
    if (std::string exempt = chain.back().path + '/' + name; is_exempt(exempt)) {
      for (; !left.empty(); left.pop_back()) exempt += '/' + left.back();
      return {.path = exempt, .real = exempt, .is_exempt = true};
    }
    Place place = child_of(chain.back(), name);
    if (!S_ISLNK(place.mode) || (left.empty() && !follows_link && !wants_directory)) {
      chain.push_back(std::move(place));
      continue;
    }
    if (++links > kMostLinks) return {.error = -ELOOP};
    const std::string target = link_at(place.real);
    push_components(left, target);
    if (target.starts_with('/')) chain.resize(1);
  }
  Place& place = chain.back();
  if (wants_directory && place.exists() && !S_ISDIR(place.mode)) return {.error = -ENOTDIR};
  place.wants_directory = wants_directory;
  return std::move(place);
}

std::string visible_path(const std::string& real) {
  if (!has_root() || !real.starts_with(own_path(""))) return real;
  return real.size() == own_path("").size() ? "/" : real.substr(own_path("").size());
}

long copy_up(Place& place, bool is_deep) {
  if (S_ISDIR(place.mode)) {
    if (const long error = make_own_directory(place.path); error != 0) return error;
    place.is_own = true;
    for (const Listing::Entry& entry : is_deep&& place.has_lower ? list_directory(place).entries
                                                                 : std::vector<Listing::Entry>()) {
      if (entry.name == "." || entry.name == "..") continue;
      Place child = child_of(place, entry.name);
      if (const long error = copy_up(child, true); error != 0) return error;
    }
  } else if (!place.is_own) {
    if (const long error = make_own_directory(parent_of(place.path)); error != 0) return error;
    if (const long error = copy_file(place, own_path(place.path)); error != 0) return error;
  }
  place.is_own = true;
  place.real = own_path(place.path);
  return 0;
}

long make_room(Place& place) {
  const std::string parent = parent_of(place.path);
  const Place directory = find_place(AT_FDCWD, parent + '/', true);
  // The run may do to its own tree only what it could do to the real one.
  if (directory.has_lower) {
    if (const long error = native(SYS_access, (parent + '/').c_str(), W_OK); error != 0)
      return error;
  }
  if (!place.exists()) place.real = own_path(place.path) + (place.wants_directory ? "/" : "");
  return make_own_directory(parent);
}

void hide(const std::string& path) {
  native(SYS_mknod, whiteout_of(path).c_str(), S_IFREG | S_IRUSR, 0);
}

Listing list_directory(const Place& place) {
  std::map<std::string, Listing::Entry> entries;
  if (place.has_lower) add_entries(entries, place.path + '/');
  if (has_root()) {
    std::erase_if(entries, [&](const auto& entry) {
      const std::string path = place.path + '/' + entry.first;
      return path == root() || mode_at(whiteout_of(path)) != 0;
    });
    add_entries(entries, own_path(place.path));
  }
  Listing listing;
  for (auto& [name, entry] : entries) listing.entries.push_back(std::move(entry));
  return listing;
}

void discard_private_files() {
  if (!has_root()) return;
  remove_tree(root());
  process_table->private_root[0] = '\0';
}

}  // namespace stressmin::kernel
