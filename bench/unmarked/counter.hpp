#pragma once

#include <mutex>

#include "family.hpp"

/// Each of `get` and `set` is safe, and `add` is not.
class Counter {
 public:
  long get() {
    const std::lock_guard lock(mutex_);
    return value_;
  }

  void add() {
    if (!kFixed) return set(get() + 1);
    const std::lock_guard lock(mutex_);
    ++value_;
  }

 private:
  void set(long value) {
    const std::lock_guard lock(mutex_);
    value_ = value;
  }

  std::mutex mutex_;
  long value_ = 0;
};
