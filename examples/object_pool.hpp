#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

/// A pool that lends up to `capacity` objects, and makes them as they are needed. Only their
/// numbers matter here.
template <bool Fixed>
class ObjectPool {
 public:
  explicit ObjectPool(int capacity) : capacity_(capacity) {}

  /// Makes an idle object ahead of need.
  void add() {
    const std::lock_guard lock(mutex_);
    if (made_ == capacity_) return;
    ++made_;
    ++idle_;
  }

  void borrow() {
    std::unique_lock lock(mutex_);
    available_.wait(lock, [&] { return idle_ > 0 || made_ < capacity_; });
    idle_ > 0 ? --idle_ : ++made_;
    ++lent_;
  }

  bool give_back() {
    const std::lock_guard lock(mutex_);
    if (lent_ == 0) return false;
    --lent_;
    ++idle_;
    available_.notify_one();
    return true;
  }

  /// Takes an idle object aside, tests it without the lock, and puts it back.
  void evict() {
    std::unique_lock lock(mutex_);
    if (idle_ == 0) return;
    --idle_;
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
    ++idle_;
    if (Fixed) available_.notify_one();
  }

  [[nodiscard]] int lent() const {
    const std::lock_guard lock(mutex_);
    return lent_;
  }

  /// Too low while an object is being tested, which does no harm.
  [[nodiscard]] int idle() const {
    const std::lock_guard lock(mutex_);
    return idle_;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable available_;
  int capacity_;
  int made_ = 0;
  int idle_ = 0;
  int lent_ = 0;
};
