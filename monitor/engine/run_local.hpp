#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace stressmin {

/// The list of all RunLocals that the present run has used.
class RunLocals {
 public:
  /// Destroys their values. RunState calls this when a run is over.
  static void clear() {
    while (newest != nullptr) std::exchange(newest, newest->older_)->destroy();
  }

  /// Returns whether a checkpoint can be made of all their values.
  static bool can_be_saved() {
    const RunLocals* each = newest;
    while (each != nullptr && each->is_copyable()) each = each->older_;
    return each == nullptr;
  }

  /// Makes a checkpoint, in the place of any earlier one.
  static void save() {
    last_saved = nullptr;
    for (RunLocals* each = newest; each != nullptr; each = each->older_) {
      each->keep_copy();
      each->saved_before_ = std::exchange(last_saved, each);
    }
  }

  /// Gives them the values of the checkpoint. They must have been cleared.
  static void restore() {
    for (RunLocals* each = last_saved; each != nullptr; each = each->saved_before_)
      each->take_copy();
  }

 protected:
  ~RunLocals() = default;
  void enlist() { older_ = std::exchange(newest, this); }

 private:
  virtual void destroy() = 0;
  [[nodiscard]] virtual bool is_copyable() const = 0;
  virtual void keep_copy() = 0;
  virtual void take_copy() = 0;

  static inline constinit RunLocals* newest = nullptr;
  static inline constinit RunLocals* last_saved = nullptr;
  RunLocals* older_ = nullptr;
  RunLocals* saved_before_ = nullptr;
};

/// What becomes of a RunLocal at a checkpoint.
enum class AtCheckpoint : std::uint8_t {
  refuses,    // Once a run has used it, no checkpoint can be made.
  is_copied,  // A value that has a method `can_be_copied` may still refuse.
};

/// A global variable that each run has afresh, as each thread has a thread_local. Its value is made
/// on first use, and lasts until the run is over. So no module has to be told of a new run.
///
/// It has no destructor, because every run ends in `exit`, which would call that.
template <class Value, AtCheckpoint Policy = AtCheckpoint::refuses>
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
  static constexpr bool kIsCopied = Policy == AtCheckpoint::is_copied;

  void destroy() override { std::destroy_at(std::exchange(value_, nullptr)); }

  [[nodiscard]] bool is_copyable() const override {
    if constexpr (requires { value_->can_be_copied(); }) {
      return kIsCopied && value_->can_be_copied();
    } else {
      return kIsCopied;
    }
  }

  void keep_copy() override {
    if constexpr (kIsCopied) delete std::exchange(copy_, new Value(*value_));
  }

  void take_copy() override {
    if constexpr (kIsCopied) {
      value_ = new (storage_.data()) Value(*copy_);
      enlist();
    }
  }

  Value* value_ = nullptr;
  const Value* copy_ = nullptr;
  alignas(Value) std::array<std::byte, sizeof(Value)> storage_{};
};

}  // namespace stressmin
