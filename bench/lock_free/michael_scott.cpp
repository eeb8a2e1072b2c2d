// Michael and Scott's queue, which reads a value only after it has swung the head. By then another
// thread may have retired that node.

#include <array>

#include "scripts.hpp"

class Queue {
 public:
  static constexpr int kEmpty = -1;
  static constexpr int kRetired = 0;

  void enqueue(int value) {
    Node* node = &nodes_.at(++used_);
    node->value = value;
    for (;;) {
      Node* tail = tail_;
      Node* next = nullptr;
      const bool is_linked = tail->next.compare_exchange_strong(next, node);
      tail_.compare_exchange_strong(tail, is_linked ? node : next);
      if (is_linked) return;
    }
  }

  int dequeue() {
    for (;;) {
      Node* head = head_;
      Node* next = head->next;
      if (next == nullptr) return kEmpty;
      Node* tail = head;
      tail_.compare_exchange_strong(tail, next);
      const int early = kFixed ? next->value.load() : 0;
      if (!head_.compare_exchange_strong(head, next)) continue;
      head->value = kRetired;
      return kFixed ? early : next->value.load();
    }
  }

 private:
  struct Node {
    std::atomic<int> value = kRetired;
    std::atomic<Node*> next = nullptr;
  };

  std::array<Node, 512> nodes_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<Node*> head_ = nodes_.data();
  std::atomic<Node*> tail_ = nodes_.data();
};

int main(int argc, char** argv) {
  Queue queue;
  run_scripts(argc, argv, {"ed", "ed", "ed", "ed"}, [&](std::size_t /*thread*/, char letter) {
    if (letter == 'e') {
      STRESS_CALL("enqueue") {
        queue.enqueue(1);
      }
    } else {
      STRESS_CALL("dequeue") {
        const int value = queue.dequeue();
        assert(value != Queue::kRetired);
      }
    }
  });
}
