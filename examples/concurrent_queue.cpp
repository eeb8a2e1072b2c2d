// ConcurrentQueue: Michael and Scott's lock-free queue, without reclamation.
//
// The fault: dequeue advances the head with a store, where it needs a compare-exchange.
// Smallest failure: 2 threads, 3 calls, 1 preemption. One item is enqueued first, and two dequeues
// both return it.

#include <atomic>
#include <optional>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Queue {
 public:
  void enqueue(int value) {
    auto* node = new Node{value};
    for (;;) {
      Node* tail = tail_;
      Node* next = nullptr;
      const bool linked = tail->next.compare_exchange_strong(next, node);
      tail_.compare_exchange_strong(tail, linked ? node : next);
      if (linked) return;
    }
  }

  std::optional<int> dequeue() {
    for (Node* head = head_;;) {
      Node* next = head->next;
      if (next == nullptr) return std::nullopt;
      if (!kFixed) head_ = next;
      if (!kFixed || head_.compare_exchange_strong(head, next)) return next->value;
    }
  }

 private:
  struct Node {
    int value = 0;
    std::atomic<Node*> next = nullptr;
  };

  Node dummy_;
  std::atomic<Node*> head_ = &dummy_;
  std::atomic<Node*> tail_ = &dummy_;
};

STRESS_TEST(concurrent_queue) {
  Queue queue;
  int enqueued = 0;
  int dequeued = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    if (stressmin::pick(2) == 0) {
      STRESS_CALL("enqueue") {
        queue.enqueue(1);
        STRESS_QUIET { ++enqueued; }
      }
    } else {
      STRESS_CALL("dequeue") {
        const bool got = queue.dequeue().has_value();
        STRESS_QUIET { dequeued += got ? 1 : 0; }
      }
    }
  });
  while (queue.dequeue()) ++dequeued;
  STRESS_CHECK(dequeued == enqueued);
}

STRESS_TEST(concurrent_queue_generated) {
  using namespace stressmin;
  linearizable([] { return Queue(); }, method("enqueue", &Queue::enqueue, range(0, 9)),
               method("dequeue", &Queue::dequeue));
}
