#pragma once

#include <string>
#include <string_view>

namespace stressmin {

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

}  // namespace stressmin
