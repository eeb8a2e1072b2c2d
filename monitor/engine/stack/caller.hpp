#pragma once

#include <cstdint>

namespace stressmin {

/// Where the test entered the runtime: the stack slot that holds the return address. From there
/// the rest of the stack can be read.
class Caller {
 public:
  Caller() = default;

  /// Returns the caller of the function that this is written in, which needs no frame for that.
  [[gnu::always_inline]] static Caller here() {
    return Caller(static_cast<const std::uintptr_t*>(__builtin_dwarf_cfa()) - 1);
  }

  static Caller at(std::uintptr_t slot) {
    return Caller(reinterpret_cast<const std::uintptr_t*>(slot));
  }

  explicit operator bool() const { return slot_ != nullptr; }
  [[nodiscard]] std::uintptr_t slot() const { return reinterpret_cast<std::uintptr_t>(slot_); }
  [[nodiscard]] std::uintptr_t return_address() const { return slot_ == nullptr ? 0 : *slot_; }
  [[nodiscard]] std::uintptr_t known_return_address() const { return *slot_; }

 private:
  explicit Caller(const std::uintptr_t* slot) : slot_(slot) {}

  const std::uintptr_t* slot_ = nullptr;
};

}  // namespace stressmin
