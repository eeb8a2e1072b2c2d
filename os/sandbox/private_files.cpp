#include "os/sandbox/private_files.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "os/error.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

/// A mount is put together here, among the layers, before it takes its place.
constexpr const char* kStage = "stage";

/// These file systems hold no files of anybody's, only the kernel's own objects.
constexpr auto kKernelTypes = std::to_array<std::string_view>(
    {"autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts",
     "devtmpfs", "hugetlbfs", "mqueue", "nsfs", "proc", "rpc_pipefs", "sysfs", "tracefs"});

fs::path in_view(const fs::path& path) { return "/.." + path.native(); }

void check_mounted(long result, const fs::path& what) {
  if (result != 0) throw_system_error("cannot mount " + what.string());
}

bool bind(const fs::path& source, const fs::path& target) {
  return ::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
}

void move(const fs::path& source, const fs::path& target) {
  check_mounted(::mount(source.c_str(), target.c_str(), nullptr, MS_MOVE, nullptr), target);
}

/// Does nothing if the source cannot be reached. glibc has no mount_setattr before 2.36.
void bind_read_only(const fs::path& source, const fs::path& target, bool has_devices = false) {
  constexpr long kSetMountAttributes = 442;
  constexpr long kRecursive = 0x8000;
  // The attributes to set come first, and have the values of the older flags.
  std::array<std::uint64_t, 4> attributes = {MS_RDONLY};
  if (!has_devices) attributes[0] |= MS_NODEV;
  if (!bind(source, target)) return;
  check_mounted(::syscall(kSetMountAttributes, AT_FDCWD, target.c_str(), kRecursive,
                          attributes.data(), sizeof attributes),
                source);
}

/// Only the devices that keep nothing can be opened, and terminals of the sandbox's own.
void attach_devices(const fs::path& target) {
  bind_read_only("/dev", target);
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"})
    bind_read_only(fs::path("/dev") / name, target / name, true);
  if (::mount("devpts", (target / "pts").c_str(), "devpts", MS_NOSUID | MS_NOEXEC,
              "newinstance,ptmxmode=0666,mode=0620") == 0)
    bind(target / "pts/ptmx", target / "ptmx");
}

/// A process may change its own entries, but not the kernel's settings.
void attach_processes(const fs::path& target) {
  check_mounted(bind("/proc", target) ? 0 : -1, "/proc");
  for (const char* name : {"sys", "sysrq-trigger", "irq", "bus", "fs"})
    bind_read_only(fs::path("/proc") / name, target / name);
}

std::map<fs::path, std::string> read_mount_types() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"),
                                                    ::endmntent);
  if (table == nullptr) throw_system_error("cannot read /proc/self/mounts");
  std::map<fs::path, std::string> types;
  while (const mntent* entry = ::getmntent(table.get())) types[entry->mnt_dir] = entry->mnt_type;
  return types;
}

/// Returns the restrictions of the real mount, as the flags of a new one.
unsigned long restrictions_at(const fs::path& path) {
  struct statvfs status {};
  ::statvfs(path.c_str(), &status);
  return status.f_flag & (ST_RDONLY | ST_NOSUID | ST_NOEXEC);
}

bool has_file_handles(const fs::path& path) {
  file_handle too_small{};
  int mount = 0;
  return ::name_to_handle_at(AT_FDCWD, path.c_str(), &too_small, &mount, 0) != 0 &&
         errno == EOVERFLOW;
}

bool is_true_directory(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

template <class Mount>
void for_each_overlay(Mount& mount, const auto& visit) {
  if (mount.layer) visit(mount);
  for (Mount& each : mount.below) for_each_overlay(each, visit);
}

}  // namespace

PrivateFiles::PrivateFiles(const std::string& directory)
    : real_root_(::open("/", O_PATH | O_CLOEXEC)), types_(read_mount_types()) {
  std::error_code ignored;
  directory_ = fs::canonical(directory, ignored);
  std::vector<fs::path> usual_places = {directory_, "/tmp", "/var/tmp"};
  for (const char* variable : {"TMPDIR", "HOME", "XDG_RUNTIME_DIR"}) {
    if (const char* value = std::getenv(variable))
      usual_places.push_back(fs::canonical(value, ignored));
  }

  check_mounted(::mount("stressmin", "/", "tmpfs", 0, "mode=0700"), "a file system in memory");
  store_ = Descriptor(::open("/..", O_PATH | O_CLOEXEC));
  check_mounted(::fchdir(store_.number()), "a file system in memory");
  fs::create_directory(kStage);
  is_privileged_ = ::setxattr(kStage, "trusted.stressmin", "", 0, 0) == 0;

  root_ = plan("/");
  // A constructor or a shell cannot ask for the stand-ins that it needs, so it finds these ready.
  for (const fs::path& place : usual_places) {
    if (!is_privileged_ && !place.empty()) add_stand_in(place);
  }
  attach(root_, kStage);
  move(kStage, "/");
}

void PrivateFiles::enter() {
  if (::chroot("/..") != 0 || ::chdir("/") != 0) throw_system_error("cannot enter private files");
}

std::vector<fs::path> PrivateFiles::mounts_below(const fs::path& path) const {
  std::vector<fs::path> nearest;
  for (auto each = types_.upper_bound(path); each != types_.end() && is_within(each->first, path);
       ++each) {
    if (nearest.empty() || !is_within(each->first, nearest.back())) nearest.push_back(each->first);
  }
  return nearest;
}

PrivateFiles::Mount PrivateFiles::plan(const fs::path& path) {
  using enum Mount::Kind;
  Mount mount{read_only, path, path};
  if (path == "/proc") return {processes, path};
  if (path == "/sys") return mount;
  if (path == "/dev") {
    mount.kind = devices;
    if (is_true_directory("/dev/shm")) mount.below.push_back(plan("/dev/shm"));
    return mount;
  }
  const std::vector<fs::path> below = mounts_below(path);
  const auto type = types_.find(path);
  const bool is_of_kernel =
      type != types_.end() && std::ranges::count(kKernelTypes, type->second) > 0;
  const bool needs_skeleton = !is_privileged_ && !below.empty();
  if (!is_of_kernel && is_true_directory(path) &&
      ::access(path.c_str(), needs_skeleton ? R_OK | X_OK : X_OK) == 0 &&
      (path == "/" || (restrictions_at(path) & ST_RDONLY) == 0)) {
    const fs::path home = std::to_string(++layers_);
    mount.kind = overlay;
    mount.layer.emplace(home, path);
    mount.has_index = is_privileged_ && has_file_handles(path);
    if (needs_skeleton) {
      plan_skeleton(mount, home / "skeleton");
      return mount;
    }
  }
  for (const fs::path& each : below) mount.below.push_back(plan(each));
  return mount;
}

void PrivateFiles::plan_skeleton(Mount& mount, const fs::path& home) {
  mount.source = home;
  fs::create_directory(home);
  for (const fs::directory_entry& entry : fs::directory_iterator(mount.path)) {
    const fs::path copy = home / entry.path().filename();
    std::error_code ignored;
    if (is_true_directory(entry)) {
      imitate_directory(entry, copy);
      if (!types_.contains(entry) && fs::is_empty(entry, ignored)) continue;
    } else if (entry.is_symlink(ignored)) {
      imitate_file(entry, copy);
      continue;
    } else {
      std::ignore = Descriptor(::creat(copy.c_str(), 0));
    }
    mount.below.push_back(plan(entry));
  }
}

PrivateFiles::Mount& PrivateFiles::mount_with(const fs::path& path) {
  for (Mount* mount = &root_;;) {
    const auto inner = std::ranges::find_if(
        mount->below, [&](const Mount& each) { return is_within(path, each.path); });
    if (inner == mount->below.end()) return *mount;
    mount = &*inner;
  }
}

bool PrivateFiles::add_stand_in(const std::string& path) {
  const bool is_deep = path.ends_with('/');
  const fs::path real = is_deep ? fs::path(path).parent_path() : fs::path(path);
  Mount& parent = mount_with(real.parent_path());
  const bool is_mounted = mount_with(real).path == real;
  if (!parent.layer || !parent.layer->add_stand_in(real, is_deep && !is_mounted)) return false;
  // A file of a skeleton is a read-only mount until it has a stand-in.
  if (!is_true_directory(real))
    std::erase_if(parent.below, [&](const Mount& each) { return each.path == real; });
  return true;
}

bool PrivateFiles::attach_overlay(Mount& mount, const fs::path& target) const {
  // A name could hold the characters that separate options.
  const Descriptor lower(::open(mount.source.c_str(), O_PATH | O_CLOEXEC));
  // With xino, each mount would write a line to the kernel's log.
  const std::string options = "lowerdir=/proc/self/fd/" + std::to_string(lower.number()) + ',' +
                              mount.layer->begin() + ",xino=off,metacopy=off," +
                              (is_privileged_ ? "redirect_dir=on" : "userxattr") +
                              (mount.has_index ? ",index=on" : ",index=off");
  if (::mount("stressmin", target.c_str(), "overlay", restrictions_at(mount.path) | MS_NODEV,
              options.c_str()) != 0)
    return false;
  mount.layer->note_unchanged();
  return true;
}

void PrivateFiles::attach(Mount& mount, const fs::path& target) const {
  using enum Mount::Kind;
  if (mount.kind == overlay && !attach_overlay(mount, target)) {
    if (&mount == &root_) throw_system_error("cannot mount an overlay");
    mount.kind = read_only;
    mount.source = mount.path;
    mount.layer.reset();
  }
  if (mount.kind == read_only) bind_read_only(mount.source, target);
  if (mount.kind == devices) attach_devices(target);
  if (mount.kind == processes) attach_processes(target);
  for (Mount& each : mount.below) attach(each, target / each.path.lexically_relative(mount.path));
}

bool PrivateFiles::has_real_file_at(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path, in_view(path), ignored);
}

void PrivateFiles::show(const fs::path& source, const fs::path& path) {
  bind_read_only(source, in_view(path));
  Mount& parent = mount_with(path);
  if (parent.path != path) parent.below.push_back({Mount::Kind::read_only, path, source});
}

void PrivateFiles::keep(SandboxState& state) {
  for_each_overlay(root_, [](Mount& mount) { mount.layer->keep(); });
  if (renew(root_)) ++state.generation;
}

/// Leaves out the moves that cross real mounts, and so fail without a sandbox too.
std::vector<std::string> PrivateFiles::take_failed_paths(SandboxState& state) const {
  const auto real_mount_of = [&](fs::path path) {
    if (!path.has_filename()) path = path.parent_path();
    do path = path.parent_path();
    while (!types_.contains(path) && path.has_relative_path());
    return path;
  };
  std::vector<std::string> failed = state.failed_paths.all();
  for (const std::string& pair : state.failed_moves.all()) {
    const std::string_view between = SandboxState::kBetweenPaths;
    const std::size_t at = pair.find(between);
    if (at == std::string::npos) continue;
    const std::array paths = {pair.substr(0, at), pair.substr(at + between.size())};
    if (real_mount_of(paths[0]) == real_mount_of(paths[1]))
      failed.insert(failed.end(), paths.begin(), paths.end());
  }
  state.failed_paths.clear();
  state.failed_moves.clear();
  return failed;
}

void PrivateFiles::renew(SandboxState& state) {
  bool has_learned = false;
  const std::vector<std::string> failed = take_failed_paths(state);
  for (const std::string& path : failed) has_learned |= !is_privileged_ && add_stand_in(path);
  for_each_overlay(root_, [&](Mount& mount) {
    Layer& layer = *mount.layer;
    if (!layer.may_have_changed() || layer.remove_additions(in_view(mount.path))) return;
    layer.note_changed();
    has_learned |= !mount.has_index && layer.add_stand_ins_for_links(directory_);
  });
  state.must_repeat |= has_learned;
  for (const std::string& path : failed) {
    if (!has_learned) state.refused_paths.add(path);
  }
  if (renew(root_)) ++state.generation;
}

/// Returns whether anything has been mounted anew.
bool PrivateFiles::renew(Mount& mount) {
  bool is_renewed = mount.layer && mount.layer->may_have_changed();
  if (is_renewed) {
    check_mounted(attach_overlay(mount, kStage) ? 0 : -1, mount.path);
    for (Mount& each : mount.below) {
      // The run may have moved a directory on the way to it.
      const fs::path target = kStage / each.path.lexically_relative(mount.path);
      std::error_code ignored;
      if (fs::canonical(in_view(each.path), ignored) != each.path ||
          !bind(in_view(each.path), target))
        attach(each, target);
    }
    if (&mount == &root_) {
      replace_root(mount.is_first);
    } else {
      if (!mount.is_first) ::umount2(in_view(mount.path).c_str(), MNT_DETACH);
      move(kStage, in_view(mount.path));
    }
    mount.is_first = false;
    mount.layer->discard_last();
  }
  for (Mount& each : mount.below) is_renewed |= renew(each);
  return is_renewed;
}

/// The processes in the view may not change their own root, but pivot_root does it for them. It
/// wants each of the two roots inside the other, for which /proc serves.
void PrivateFiles::replace_root(bool is_first) const {
  const fs::path nest = in_view("/proc");
  move(kStage, nest);
  const bool is_replaced =
      ::chroot("/..") == 0 && ::syscall(SYS_pivot_root, "/proc", "/proc/proc") == 0 &&
      ::fchdir(real_root_.number()) == 0 && ::chroot(".") == 0 && ::fchdir(store_.number()) == 0;
  check_mounted(is_replaced ? 0 : -1, "/");
  if (!is_first) return check_mounted(::umount2(nest.c_str(), MNT_DETACH), "/");
  fs::create_directory("first");
  move(nest, "first");
  move("/..", kStage);
  move("first", "/");
  move(kStage, "/");
}

}  // namespace stressmin
