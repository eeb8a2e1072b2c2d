// ConcurrentStack: Treiber's lock-free stack, whose nodes are recycled through a pool.
//
// The fault is ABA: the top has no version, so a pop cannot tell that its node has left the stack
// and come back.
// Smallest failure: 2 threads, 5 calls, 1 preemption. One push comes first. A pop reads the top and
// that it has no successor. Another thread pops that node and pushes twice, so that the node
// returns on top of another. The first pop then empties the stack, and the other node is lost.

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Stack {
 public:
  void push(int value) {
    Node* node = allocate();
    node->value = value;
    std::uintptr_t top = top_;
    do {
      node->next = node_of(top);
    } while (!top_.compare_exchange_weak(top, replace(top, node)));
  }

  std::optional<int> pop() {
    for (std::uintptr_t top = top_; Node* node = node_of(top);) {
      if (!top_.compare_exchange_weak(top, replace(top, node->next))) continue;
      const int value = node->value;
      recycle(node);
      return value;
    }
    return std::nullopt;
  }

 private:
  struct Node {
    int value = 0;
    std::atomic<Node*> next = nullptr;
    Node* next_free = nullptr;
  };

  /// The fixed variant counts versions in the bits that an address does not use.
  static constexpr std::uintptr_t kOneVersion = std::uintptr_t{1} << 48;

  static Node* node_of(std::uintptr_t top) { return reinterpret_cast<Node*>(top % kOneVersion); }

  static std::uintptr_t replace(std::uintptr_t top, Node* node) {
    const std::uintptr_t version = kFixed ? top - top % kOneVersion + kOneVersion : 0;
    return version + reinterpret_cast<std::uintptr_t>(node);
  }

  /// The pool is filled two nodes at a time, and used oldest first.
  Node* allocate() {
    const std::lock_guard lock(pool_mutex_);
    if (oldest_free_ == nullptr) {
      oldest_free_ = newest_free_ = new Node;
      return new Node;
    }
    return std::exchange(oldest_free_, oldest_free_->next_free);
  }

  void recycle(Node* node) {
    const std::lock_guard lock(pool_mutex_);
    node->next_free = nullptr;
    (oldest_free_ == nullptr ? oldest_free_ : newest_free_->next_free) = node;
    newest_free_ = node;
  }

  std::atomic<std::uintptr_t> top_ = 0;
  std::mutex pool_mutex_;
  Node* oldest_free_ = nullptr;
  Node* newest_free_ = nullptr;
};

STRESS_TEST(concurrent_stack) {
  Stack stack;
  int size = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    int change = 1;
    if (stressmin::pick(2) == 0) {
      STRESS_CALL("push") {
        stack.push(1);
      }
    } else {
      STRESS_CALL("pop") {
        change = stack.pop() ? -1 : 0;
      }
    }
    STRESS_QUIET { size += change; }
  });
  int left = 0;
  while (left <= size && stack.pop()) ++left;
  STRESS_CHECK(left == size);
}

STRESS_TEST(concurrent_stack_generated) {
  using namespace stressmin;
  linearizable([] { return Stack(); }, method("push", &Stack::push, range(0, 9)),
               method("pop", &Stack::pop));
}
