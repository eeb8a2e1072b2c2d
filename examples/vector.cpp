// Vector: a synchronized array.
//
// The fault: last_index_of reads the size before it takes the lock.
// Smallest failure: 2 threads, 3 calls, 1 preemption. One element is added first. Then it is
// removed after last_index_of has read the size, and the search starts past the end.

#include <atomic>
#include <mutex>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Vector {
 public:
  void add(int value) {
    const std::lock_guard lock(mutex_);
    items_.push_back(value);
    ++size_;
  }

  void remove_all() {
    const std::lock_guard lock(mutex_);
    items_.clear();
    size_ = 0;
  }

  int last_index_of(int value) {
    int index = size_;
    const std::lock_guard lock(mutex_);
    if (kFixed) index = size_;
    while (--index >= 0 && items_.at(index) != value) {
    }
    return index;
  }

 private:
  std::mutex mutex_;
  std::vector<int> items_;
  std::atomic<int> size_ = 0;
};

STRESS_TEST(vector) {
  Vector vector;
  stressmin::stress(kThreads, kCalls, [&] {
    const int operation = stressmin::pick(5);
    const int value = stressmin::pick(8);
    if (operation < 3) {
      STRESS_CALL("add", value) {
        vector.add(value);
      }
    } else if (operation == 3) {
      STRESS_CALL("last_index_of", value) {
        vector.last_index_of(value);
      }
    } else {
      STRESS_CALL("remove_all") {
        vector.remove_all();
      }
    }
  });
}

STRESS_TEST(vector_generated) {
  using namespace stressmin;
  linearizable([] { return Vector(); }, method("add", &Vector::add, range(0, 7)),
               method("remove_all", &Vector::remove_all),
               method("last_index_of", &Vector::last_index_of, range(0, 7)));
}
