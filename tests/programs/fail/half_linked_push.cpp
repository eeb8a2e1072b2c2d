// fails: assertion
// reduces to: 2 threads, 3 calls, 1 preemption
// A linked multi-producer queue. The consumer takes a node without a successor for the last one,
// though a producer has swung the tail and is about to link its node behind it.
#include <atomic>

#include <stressmin/stressmin.hpp>

class Queue {
 public:
  void push() {
    auto* node = new Node;
    Node* previous = tail_.exchange(node);
    (previous == nullptr ? head_ : previous->next) = node;  // critical
  }

  bool pop() {
    Node* node = head_;
    if (node == nullptr) return false;
    if (Node* next = node->next) {  // critical
      head_ = next;
      return true;
    }
    head_ = nullptr;
    Node* last = node;
    if (tail_.compare_exchange_strong(last, nullptr)) return true;
#ifdef FIXED
    while (node->next == nullptr) {
    }
    head_ = node->next.load();
#endif
    return true;
  }

 private:
  struct Node {
    std::atomic<Node*> next = nullptr;
  };

  std::atomic<Node*> head_ = nullptr;
  std::atomic<Node*> tail_ = nullptr;
};

STRESS_TEST(queue) {
  Queue queue;
  int pushed = 0;
  int popped = 0;
  const auto produce = [&] {
    STRESS_CALL("push") {
      queue.push();
      STRESS_QUIET { ++pushed; }
    }
  };
  const auto consume = [&] {
    STRESS_CALL("pop") {
      popped += queue.pop() ? 1 : 0;
    }
  };
  stressmin::stress({stressmin::role(4, 5, produce), stressmin::role(1, 20, consume)});
  while (queue.pop()) ++popped;
  STRESS_CHECK(popped == pushed);  // fails here
}
