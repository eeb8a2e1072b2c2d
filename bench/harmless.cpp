// Classes with a real bug and, in the method `glance`, a harmless breach of linearizability.

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "../examples/object_pool.hpp"

using stressmin::method;
using stressmin::range;

namespace {

/// Its size lags behind. The bug: pop_pair lets go of the lock between its two items.
class Queue {
 public:
  void push(int value) {
    {
      const std::lock_guard lock(mutex_);
      items_.push_back(value);
    }
    ++size_;
  }

  std::optional<int> pop() {
    std::unique_lock lock(mutex_);
    if (items_.empty()) return std::nullopt;
    const int value = items_.front();
    items_.pop_front();
    lock.unlock();
    --size_;
    return value;
  }

  bool pop_pair() {
    std::unique_lock lock(mutex_);
    if (items_.size() < 2) return false;
    items_.pop_front();
    lock.unlock();
    size_ -= 2;
    lock.lock();
    if (items_.empty()) throw std::logic_error("the second item is gone");
    items_.pop_front();
    return true;
  }

  [[nodiscard]] int size() const { return size_; }

 private:
  std::mutex mutex_;
  std::deque<int> items_;
  std::atomic<int> size_ = 0;
};

/// A sum that meets a change throws, as Java's iterators do. The bug: remove looks its item up and
/// takes it out under two separate locks.
class List {
 public:
  void add(int value) {
    const std::lock_guard lock(mutex_);
    items_.push_back(value);
    ++changes_;
  }

  void remove(int value) {
    std::unique_lock lock(mutex_);
    const auto index = std::find(items_.begin(), items_.end(), value) - items_.begin();
    if (index == std::ssize(items_)) return;
    lock.unlock();
    lock.lock();
    items_.at(static_cast<std::size_t>(index)) = items_.back();
    items_.pop_back();
    ++changes_;
  }

  [[nodiscard]] int sum() const {
    const int changes = changes_;
    for (int total = 0, index = 0;; ++index) {
      const std::lock_guard lock(mutex_);
      if (changes != changes_) throw std::runtime_error("changed meanwhile");
      if (index == std::ssize(items_)) return total;
      total += items_[static_cast<std::size_t>(index)];
    }
  }

 private:
  mutable std::mutex mutex_;
  std::vector<int> items_;
  std::atomic<int> changes_ = 0;
};

}  // namespace

STRESS_TEST(pool) {
  using Pool = ObjectPool<false>;
  stressmin::linearizable([] { return Pool(1 + stressmin::pick(4)); }, method("add", &Pool::add),
                          method("borrow", &Pool::borrow), method("give_back", &Pool::give_back),
                          method("evict", &Pool::evict), method("glance", &Pool::idle));
}

STRESS_TEST(queue) {
  stressmin::linearizable([] { return Queue(); }, method("push", &Queue::push, range(0, 9)),
                          method("pop", &Queue::pop), method("pop_pair", &Queue::pop_pair),
                          method("glance", &Queue::size));
}

STRESS_TEST(list) {
  stressmin::linearizable([] { return List(); }, method("add", &List::add, range(0, 9)),
                          method("remove", &List::remove, range(0, 9)),
                          method("glance", &List::sum));
}
