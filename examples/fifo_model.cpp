// Two queues against a model of first in, first out. moodycamel's keeps the order only of each
// producer's own items, as its documentation says. A std::deque under a mutex keeps all of it.

#include <concurrentqueue/concurrentqueue.h>

#include <deque>
#include <mutex>

#include <stressmin/stressmin.hpp>

struct Fifo {
  bool enqueue(int value) {
    items.push_back(value);
    return true;
  }

  bool try_dequeue(int& value) {
    if (items.empty()) return false;
    value = items.front();
    items.pop_front();
    return true;
  }

  std::deque<int> items;
};

class LockedQueue {
 public:
  bool enqueue(int value) {
    const std::lock_guard lock(mutex_);
    return fifo_.enqueue(value);
  }

  bool try_dequeue(int& value) {
    const std::lock_guard lock(mutex_);
    return fifo_.try_dequeue(value);
  }

 private:
  std::mutex mutex_;
  Fifo fifo_;
};

using stressmin::method;
using stressmin::range;
using Moodycamel = moodycamel::ConcurrentQueue<int>;

STRESS_TEST(moodycamel) {
  stressmin::linearizable(
      [] { return Moodycamel(); }, stressmin::model([] { return Fifo(); }),
      method(
          "enqueue", [](Moodycamel& q, int value) { return q.enqueue(value); }, range(0, 9))
          .in_model(&Fifo::enqueue),
      method("try_dequeue", [](Moodycamel& q, int& value) {
        return q.try_dequeue(value);
      }).in_model(&Fifo::try_dequeue));
}

STRESS_TEST(locked_deque) {
  stressmin::linearizable(
      [] { return LockedQueue(); }, stressmin::model([] { return Fifo(); }),
      method("enqueue", &LockedQueue::enqueue, range(0, 9)).in_model(&Fifo::enqueue),
      method("try_dequeue", &LockedQueue::try_dequeue).in_model(&Fifo::try_dequeue));
}
