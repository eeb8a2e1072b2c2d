// A Michael-Scott queue that links a new node without a release.
// needs: order release

#include <array>
#include <stressmin/stressmin.hpp>

#include "orders.hpp"

namespace {

class LinkedQueue {
 public:
  void push(int item) {
    Node* node = &nodes_[used_.fetch_add(1, kRelaxed)];
    node->item.store(item, kRelaxed);
    for (;;) {
      Node* tail = tail_.load(kAcquire);
      Node* next = tail->next.load(kAcquire);
      const bool is_linked = next == nullptr && link(tail, node);
      if (is_linked || next != nullptr)
        tail_.compare_exchange_strong(tail, is_linked ? node : next, kRelease, kRelaxed);
      if (is_linked) return;
    }
  }

  bool pop(int& item) {
    for (;;) {
      Node* head = head_.load(kAcquire);
      Node* next = head->next.load(kAcquire);
      if (next == nullptr) return false;
      item = next->item.load(kRelaxed);
      if (head_.compare_exchange_strong(head, next, kRelease, kRelaxed)) return true;
    }
  }

 private:
  struct Node {
    std::atomic<int> item = 0;
    std::atomic<Node*> next = nullptr;
  };

  static bool link(Node* last, Node* node) {
    constexpr std::memory_order kOrder = kIsFixed ? kRelease : kRelaxed;
    Node* none = nullptr;
    return last->next.compare_exchange_strong(none, node, kOrder, kRelaxed);  // fix
  }

  std::array<Node, 16> nodes_;
  std::atomic<int> used_ = 1;
  std::atomic<Node*> head_ = nodes_.data();
  std::atomic<Node*> tail_ = nodes_.data();
};

}  // namespace

STRESS_TEST(michael_scott) {
  LinkedQueue queue;
  const auto consume = [&] {
    if (int item = 0; queue.pop(item)) STRESS_CHECK(item == 7);
  };
  stressmin::stress(
      {stressmin::role(2, 4, [&] { queue.push(7); }), stressmin::role(2, 4, consume)});
}
