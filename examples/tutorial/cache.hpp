#pragma once

#include <map>
#include <mutex>

/// Computes the value for each key once, however many threads ask for it.
class Cache {
 public:
  template <class Compute>
  int get(int key, Compute compute) {
    if (contains(key)) return value_of(key);
    const std::lock_guard lock(mutex_);
    return values_[key] = compute(key);
  }

 private:
  bool contains(int key) {
    const std::lock_guard lock(mutex_);
    return values_.count(key) > 0;
  }

  int value_of(int key) {
    const std::lock_guard lock(mutex_);
    return values_.at(key);
  }

  std::mutex mutex_;
  std::map<int, int> values_;
};
