#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace stressmin {

/// Reads at most `limit` bytes. Throws an Error that names the file and the cause.
std::string read_file(const std::string& path, std::size_t limit = std::string::npos);

/// Writes the file whole or not at all: an earlier file is replaced only by a complete one.
void write_file(const std::string& path, std::string_view bytes);

/// A new directory under TMPDIR, which is removed with all that it holds.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Throws now what `write_file` would throw after a long search.
void check_writable(const std::string& path);

/// Does as `write_file` does, with what `write` puts into a stream.
void write_with(const std::string& path, const std::function<void(std::ostream&)>& write);

}  // namespace stressmin
