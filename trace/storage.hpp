#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stressmin {

/// Reads at most `limit` bytes. Throws an Error that names the file and the cause.
std::string read_file(const std::string& path, std::size_t limit = std::string::npos);

/// Writes the file whole or not at all: an earlier file is replaced only by a complete one.
void write_file(const std::string& path, std::string_view bytes);

/// Throws now what `write_file` would throw after a long search.
void check_writable(const std::string& path);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.number_) { other.number_ = -1; }
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

std::string read_all(const Descriptor& file, const std::string& name,
                     std::size_t limit = std::string::npos);
bool write_all(const Descriptor& file, std::string_view bytes);

/// Turns this process into the command, found as a shell would. Returns only if that fails.
void replace_process(const std::vector<std::string>& command);

/// Throws an Error of the form "`what`: <errno as text>".
[[noreturn]] void throw_system_error(const std::string& what);

}  // namespace stressmin
