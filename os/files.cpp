#include "os/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <sstream>

#include "os/descriptor.hpp"
#include "os/error.hpp"

namespace stressmin {
namespace {

std::string directory_of(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

/// Returns whether the path is a device or a pipe, such as /dev/null, which must be written to and
/// not replaced.
bool is_special(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

}  // namespace

std::string read_file(const std::string& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) throw Error(path + " does not exist (no such file)");
  if (!file) throw_system_error("cannot open " + path);
  return read_all(file, path, limit);
}

void write_file(const std::string& path, std::string_view bytes) {
  if (is_special(path)) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file, bytes)) throw_system_error("cannot write " + path);
    return;
  }
  // The file has no name until it is whole, so not even SIGKILL leaves half of one behind.
  const std::string directory = directory_of(path);
  const std::string draft = directory + "/.stressmin." + std::to_string(std::random_device()());
  Descriptor file(::open(directory.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  const bool is_nameless = static_cast<bool>(file);
  if (!is_nameless)
    file = Descriptor(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const std::string handle = "/proc/self/fd/" + std::to_string(file.number());
  if (!file || !write_all(file, bytes) || ::fsync(file.number()) != 0 ||
      (is_nameless &&
       ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    if (file) ::unlink(draft.c_str());
    errno = cause;
    throw_system_error("cannot write " + path);
  }
}

ScratchDirectory::ScratchDirectory() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "stressmin-XXXXXX";
  if (error) throw Error("TMPDIR names no directory: " + error.message());
  if (::mkdtemp(name.data()) == nullptr) throw_system_error("cannot make the directory " + name);
  path_ = std::filesystem::canonical(name);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void check_writable(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw Error("cannot write " + path + ": it is a directory; give -o a file name");
  }
  if (::access((is_special(path) ? path : directory_of(path)).c_str(), W_OK) != 0) {
    throw_system_error("cannot write " + path);
  }
}

void write_with(const std::string& path, const std::function<void(std::ostream&)>& write) {
  std::ostringstream text;
  write(text);
  write_file(path, text.view());
}

}  // namespace stressmin
