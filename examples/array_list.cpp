// ArrayList: a growing array behind a read-write lock.
//
// The fault: add takes the lock in shared mode unless the array has to grow.
// Smallest failure: 2 threads, 2 calls, 1 preemption. Two adds read the same size, and one is lost.

#include <mutex>
#include <shared_mutex>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class ArrayList {
 public:
  void add(int value) {
    if (!kFixed) {
      const std::shared_lock lock(mutex_);
      if (const std::size_t size = size_; size < items_.size()) return store(size, value);
    }
    const std::unique_lock lock(mutex_);
    if (size_ == items_.size()) items_.resize(2 * size_);
    store(size_, value);
  }

  bool remove_last() {
    const std::unique_lock lock(mutex_);
    if (size_ == 0) return false;
    --size_;
    return true;
  }

  std::size_t size() {
    const std::shared_lock lock(mutex_);
    return size_;
  }

 private:
  void store(std::size_t index, int value) {
    items_[index] = value;
    size_ = index + 1;
  }

  std::shared_mutex mutex_;
  std::vector<int> items_ = std::vector<int>(10);
  std::size_t size_ = 0;
};

STRESS_TEST(array_list) {
  ArrayList list;
  std::size_t expected = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    if (stressmin::pick(2) == 0) {
      const int value = stressmin::pick(100);
      STRESS_CALL("add", value) {
        list.add(value);
        STRESS_QUIET { ++expected; }
      }
    } else {
      STRESS_CALL("remove_last") {
        const bool removed = list.remove_last();
        STRESS_QUIET { expected -= removed ? 1 : 0; }
      }
    }
  });
  STRESS_CHECK(list.size() == expected);
}

STRESS_TEST(array_list_generated) {
  using namespace stressmin;
  linearizable([] { return ArrayList(); }, method("add", &ArrayList::add, range(0, 9)),
               method("remove_last", &ArrayList::remove_last), method("size", &ArrayList::size));
}
