#include "os/descriptor.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "os/error.hpp"

namespace stressmin {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::string read_all(const Descriptor& file, const std::string& name, std::size_t limit) {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (bytes.size() < limit) {
    const ssize_t count =
        ::read(file.number(), buffer.data(), std::min(buffer.size(), limit - bytes.size()));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_system_error("cannot read " + name);
    if (count > 0) bytes.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

}  // namespace stressmin
