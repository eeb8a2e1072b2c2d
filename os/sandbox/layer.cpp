#include "os/sandbox/layer.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "os/error.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

/// This attribute tells an unprivileged overlay not to look at the real directory.
constexpr const char* kOpaque = "user.overlay.opaque";

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

/// A whiteout says that the real file has been removed.
bool is_whiteout(const struct stat& status) {
  return S_ISCHR(status.st_mode) && status.st_rdev == 0;
}

bool is_opaque(const fs::path& directory) {
  return ::lgetxattr(directory.c_str(), kOpaque, nullptr, 0) > 0;
}

void set_times(const fs::path& path, const struct stat& status) {
  const std::array times = {status.st_atim, status.st_mtim};
  ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

std::map<std::string, std::string> attributes_of(const fs::path& path) {
  std::map<std::string, std::string> attributes;
  std::string names(std::max<ssize_t>(::llistxattr(path.c_str(), nullptr, 0), 0), '\0');
  if (!names.empty()) ::llistxattr(path.c_str(), names.data(), names.size());
  for (const char* name = names.c_str(); *name != '\0'; name += std::strlen(name) + 1) {
    std::string& value = attributes[name];
    value.resize(std::max<ssize_t>(::lgetxattr(path.c_str(), name, nullptr, 0), 0));
    ::lgetxattr(path.c_str(), name, value.data(), value.size());
  }
  return attributes;
}

/// Leaves out the attributes in which overlayfs notes what changes nothing for a program.
std::map<std::string, std::string> telling_attributes_of(const fs::path& path) {
  std::map<std::string, std::string> attributes = attributes_of(path);
  std::erase_if(attributes, [](const auto& each) {
    return each.first.ends_with(".overlay.origin") || each.first.ends_with(".overlay.impure") ||
           each.first.ends_with(".overlay.uuid");
  });
  return attributes;
}

void copy_attributes(const fs::path& from, const fs::path& to, const struct stat& status) {
  std::ignore = ::lchown(to.c_str(), status.st_uid, status.st_gid);
  if (!S_ISLNK(status.st_mode)) ::chmod(to.c_str(), status.st_mode);
  for (const auto& [name, value] : attributes_of(from)) {
    // This one ties an index of hard links to one upper directory.
    if (name != "trusted.overlay.upper")
      ::lsetxattr(to.c_str(), name.c_str(), value.data(), value.size(), 0);
  }
  set_times(to, status);
}

bool copy_content(const fs::path& from, const fs::path& to, const struct stat& status) {
  if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
    return ::mknod(to.c_str(), status.st_mode, status.st_rdev) == 0;
  std::error_code error;
  fs::copy(from, to, fs::copy_options::copy_symlinks, error);
  return !error;
}

/// Copies a tree with all that overlayfs reads from it: attributes, whiteouts and hard links.
class TreeCopier {
 public:
  void copy(const fs::path& from, const fs::path& to) {
    const struct stat status = status_of(from).value();
    if (S_ISDIR(status.st_mode)) {
      fs::create_directory(to);
      for (const fs::directory_entry& entry : fs::directory_iterator(from))
        copy(entry, to / entry.path().filename());
    } else if (const auto [first, is_first] = files_.try_emplace(status.st_ino, to); !is_first) {
      return fs::create_hard_link(first->second, to);
    } else if (!copy_content(from, to, status)) {
      throw_system_error("cannot copy the private file " + from.filename().string());
    }
    copy_attributes(from, to, status);
  }

 private:
  std::map<ino_t, fs::path> files_;
};

/// In a user namespace the copy is the user's own, whoever owns the real one.
void give_access_of(const fs::path& real, const fs::path& copy, struct stat status) {
  if (::geteuid() != 0 && !S_ISLNK(status.st_mode)) {
    status.st_mode &= ~S_IRWXU;
    for (const auto& [access, bit] : {std::pair(R_OK, S_IRUSR), {W_OK, S_IWUSR}, {X_OK, S_IXUSR}}) {
      if (::access(real.c_str(), access) == 0) status.st_mode |= bit;
    }
  }
  copy_attributes(real, copy, status);
}

/// Keeps the times of a directory while entries are added to it.
class KeptTimes {
 public:
  explicit KeptTimes(fs::path directory)
      : directory_(std::move(directory)), status_(status_of(directory_).value()) {}
  KeptTimes(const KeptTimes&) = delete;
  KeptTimes& operator=(const KeptTimes&) = delete;
  ~KeptTimes() { set_times(directory_, status_); }

 private:
  fs::path directory_;
  struct stat status_;
};

/// Calls `visit` for each entry of a directory, and for those of each one for which it returns
/// true.
void walk(const fs::path& tree, const auto& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(tree, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::optional<struct stat> status = status_of(*entry);
    if (status && visit(entry->path(), *status) && S_ISDIR(status->st_mode)) walk(*entry, visit);
  }
}

}  // namespace

void imitate_directory(const fs::path& real, const fs::path& copy) {
  fs::create_directory(copy);
  if (const std::optional<struct stat> status = status_of(real))
    give_access_of(real, copy, *status);
}

bool imitate_file(const fs::path& real, const fs::path& copy) {
  const std::optional<struct stat> status = status_of(real);
  if (!status || !copy_content(real, copy, *status)) return false;
  give_access_of(real, copy, *status);
  return true;
}

bool is_within(const fs::path& path, const fs::path& tree) {
  return std::ranges::mismatch(tree, path).in1 == tree.end();
}

Layer::Layer(fs::path home, fs::path real) : home_(std::move(home)), real_(std::move(real)) {
  fs::create_directories(copy_number(0) / "work");
  imitate_directory(real_, stand_in_of(real_));
}

fs::path Layer::copy_number(std::uint64_t number) const { return home_ / std::to_string(number); }

fs::path Layer::stand_in_of(const fs::path& path) const {
  const fs::path upper = copy_number(0) / "upper";
  return path == real_ ? upper : upper / path.lexically_relative(real_);
}

std::string Layer::begin() {
  const fs::path copy = copy_number(++copies_);
  TreeCopier().copy(copy_number(0), copy);
  is_stale_ = false;
  return "upperdir=" + (copy / "upper").string() + ",workdir=" + (copy / "work").string();
}

void Layer::note_unchanged() {
  const fs::path upper = copy_number(copies_) / "upper";
  has_files_ = false;
  directories_ = {{upper, status_of(upper).value()}};
  walk(upper, [&](const fs::path& path, const struct stat& status) {
    if (S_ISDIR(status.st_mode)) directories_.emplace_back(path, status);
    has_files_ |= !S_ISDIR(status.st_mode);
    return true;
  });
}

void Layer::discard_last() const {
  std::error_code ignored;
  if (copies_ > 1) fs::remove_all(copy_number(copies_ - 1), ignored);
}

bool Layer::remove_additions(const fs::path& overlay) {
  if (is_stale_ || has_files_ || !remove_additions(overlay, copy_number(copies_) / "upper", real_))
    return false;
  note_unchanged();
  return !has_files_;
}

/// The three paths are those of one directory.
bool Layer::remove_additions(const fs::path& overlay, const fs::path& upper,
                             const fs::path& real) const {
  const fs::path stand_in = stand_in_of(real);
  const fs::path& original = status_of(stand_in) ? stand_in : real;
  const std::optional<struct stat> before = status_of(original);
  const std::optional<struct stat> now = status_of(upper);
  if (!before || !now || !S_ISDIR(now->st_mode) || now->st_mode != before->st_mode ||
      now->st_uid != before->st_uid || now->st_gid != before->st_gid ||
      telling_attributes_of(upper) != telling_attributes_of(original))
    return false;

  std::vector<fs::path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(upper))
    names.push_back(entry.path().filename());
  for (const fs::path& name : names) {
    if (status_of(real / name) || status_of(stand_in / name)) {
      if (!remove_additions(overlay / name, upper / name, real / name)) return false;
    } else if (std::error_code error; fs::remove_all(overlay / name, error) == 0 || error) {
      return false;
    }
  }
  set_times(overlay, *before);
  // The run may have removed a directory that only the template has.
  std::error_code none;
  return std::ranges::all_of(fs::directory_iterator(stand_in, none), [&](const fs::path& each) {
    return std::ranges::count(names, each.filename()) > 0;
  });
}

bool Layer::may_have_changed() const {
  // The kernel's clock may be too coarse to show a change, but that of a directory also shows in
  // its size or in its old time of modification. That of a file need not show at all.
  const auto marks = [](const struct stat& status) {
    return std::tuple(status.st_ino, status.st_mode, status.st_uid, status.st_gid, status.st_size,
                      status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                      status.st_ctim.tv_nsec);
  };
  return is_stale_ || has_files_ || std::ranges::any_of(directories_, [&](const auto& directory) {
           struct stat now {};
           return ::lstat(directory.first.c_str(), &now) != 0 ||
                  marks(now) != marks(directory.second);
         });
}

void Layer::keep() {
  if (!may_have_changed()) return;
  fs::remove_all(copy_number(0));
  TreeCopier().copy(copy_number(copies_), copy_number(0));
  is_stale_ = true;
}

bool Layer::add_stand_in(const fs::path& path, bool is_deep) {
  bool is_new = false;
  fs::path real = real_;
  for (const fs::path& name : path.lexically_relative(real_)) {
    const fs::path parent = stand_in_of(real);
    if (name == "." || !fs::is_directory(fs::symlink_status(parent)) || is_opaque(parent))
      return is_new;
    real /= name;
    const std::optional<struct stat> status = status_of(real);
    if (!status) return is_new;
    if (status_of(parent / name)) continue;

    const KeptTimes kept(parent);
    const auto linked =
        std::ranges::find(linked_stand_ins_, status->st_ino, &std::pair<ino_t, fs::path>::first);
    if (S_ISDIR(status->st_mode)) {
      imitate_directory(real, parent / name);
    } else if (linked != linked_stand_ins_.end()) {
      fs::create_hard_link(linked->second, parent / name);
    } else if (!imitate_file(real, parent / name)) {
      return is_new;
    } else if (status->st_nlink > 1) {
      linked_stand_ins_.emplace_back(status->st_ino, parent / name);
    }
    is_new = is_stale_ = true;
  }
  return (is_deep && make_whole(path)) || is_new;
}

/// Gives the stand-in of a directory all that the real one has, and cuts it loose from that.
bool Layer::make_whole(const fs::path& directory) {
  const fs::path copy = stand_in_of(directory);
  if (!fs::is_directory(fs::symlink_status(copy)) || is_opaque(copy)) return false;
  bool is_whole = ::access(directory.c_str(), R_OK | X_OK) == 0;
  walk(directory, [&](const fs::path& path, const struct stat& /*status*/) {
    add_stand_in(path, true);
    is_whole &= status_of(stand_in_of(path)).has_value();
    return false;
  });
  if (!is_whole || ::lsetxattr(copy.c_str(), kOpaque, "y", 1, 0) != 0) return false;
  const KeptTimes kept(copy);
  walk(copy, [](const fs::path& path, const struct stat& status) {
    if (is_whiteout(status)) fs::remove(path);
    return false;
  });
  return is_stale_ = true;
}

bool Layer::add_stand_ins_for_links(const fs::path& tree) {
  std::set<ino_t> files;
  std::set<fs::path> directories;
  const auto note = [&](const fs::path& real, const struct stat& status) {
    if (S_ISDIR(status.st_mode) || status.st_nlink == 1 || status_of(stand_in_of(real)))
      return true;
    files.insert(status.st_ino);
    directories.insert(real.parent_path());
    return true;
  };
  const fs::path upper = copy_number(copies_) / "upper";
  walk(upper, [&](const fs::path& path, const struct stat& own) {
    const fs::path real = real_ / path.lexically_relative(upper);
    const std::optional<struct stat> status = status_of(real);
    if (!status) return false;
    if (!S_ISDIR(status->st_mode)) return note(real, *status);
    // The run may have removed a whole directory.
    if (!S_ISDIR(own.st_mode) || is_opaque(path)) walk(real, note);
    return true;
  });
  if (files.empty()) return false;

  bool is_new = false;
  if (is_within(tree, real_)) directories.insert(tree);
  for (const fs::path& directory : directories) {
    walk(directory, [&](const fs::path& path, const struct stat& status) {
      if (!S_ISDIR(status.st_mode) && files.contains(status.st_ino))
        is_new |= add_stand_in(path, false);
      return directory == tree;
    });
  }
  return is_new;
}

}  // namespace stressmin
