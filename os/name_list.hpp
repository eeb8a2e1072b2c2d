#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace stressmin {

/// A set of paths or other names, for zeroed memory that processes share. Names that do not fit are
/// left out.
class NameList {
 public:
  void add(std::string_view name) {
    if (size_ + name.size() >= text_.size() || contains(name)) return;
    std::ranges::copy(name, text_.begin() + size_);
    text_[size_ + name.size()] = '\0';
    size_ += static_cast<std::uint32_t>(name.size() + 1);
  }

  void remove(const std::string& name) {
    const std::vector<std::string> names = all();
    clear();
    for (const std::string& each : names) {
      if (each != name) add(each);
    }
  }

  void clear() { size_ = 0; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] std::vector<std::string> all() const {
    std::vector<std::string> names;
    for (std::size_t at = 0; at < size_; at += names.back().size() + 1)
      names.emplace_back(&text_[at]);
    return names;
  }

  [[nodiscard]] bool contains(std::string_view name) const {
    for (std::size_t at = 0; at < size_; at += std::strlen(&text_[at]) + 1) {
      if (name == &text_[at]) return true;
    }
    return false;
  }

 private:
  std::uint32_t size_;
  std::array<char, 32 * 1024> text_;  // Each name ends with a zero.
};

}  // namespace stressmin
