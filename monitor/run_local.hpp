#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace stressmin {

/// The list of all RunLocals that the present run has used.
class RunLocals {
 public:
  /// Destroys their values. RunState calls this when a run begins.
  static void clear() {
    while (newest != nullptr) std::exchange(newest, newest->older_)->destroy();
  }

 protected:
  ~RunLocals() = default;
  void enlist() { older_ = std::exchange(newest, this); }

 private:
  virtual void destroy() = 0;

  static inline constinit RunLocals* newest = nullptr;
  RunLocals* older_ = nullptr;
};

/// A global variable that each run has afresh, as each thread has a thread_local. Its value is made
/// on first use, and lasts until the next run begins. So no module has to be told of a new run.
///
/// It has no destructor, because every run ends in `exit`, which would call that.
template <class Value>
class RunLocal final : RunLocals {
 public:
  Value* operator->() {
    if (value_ == nullptr) [[unlikely]] {
      value_ = new (storage_.data()) Value();
      enlist();
    }
    return value_;
  }

  Value& operator*() { return *operator->(); }

  /// Returns whether this run has used it.
  [[nodiscard]] bool exists() const { return value_ != nullptr; }

 private:
  void destroy() override { std::destroy_at(std::exchange(value_, nullptr)); }

  Value* value_ = nullptr;
  alignas(Value) std::array<std::byte, sizeof(Value)> storage_{};
};

}  // namespace stressmin
