// ConcurrentLinkedList: a sorted list that is searched without locks and then locks two nodes.
//
// The fault: after locking, it checks that the nodes are still neighbours, but not that the first
// is still in the list.
// Smallest failure: 2 threads, 3 calls, 1 preemption. One key is inserted first. An insert finds
// its place behind that node, the node is erased, and the new one hangs from a dead node.

#include <atomic>
#include <climits>
#include <mutex>

#include "set_stress.hpp"

class List {
 public:
  bool insert(int key) {
    return at_position(key, [&](Node& before, Node& after) {
      if (after.key == key) return false;
      before.next = new Node{key, &after};
      return true;
    });
  }

  bool erase(int key) {
    return at_position(key, [&](Node& before, Node& after) {
      if (after.key != key) return false;
      after.erased = true;
      before.next = after.next.load();  // the node is not freed, since others may be passing it
      return true;
    });
  }

  bool contains(int key) {
    const Node* node = &head_;
    while (node->key < key) node = node->next;
    return node->key == key && !node->erased;
  }

 private:
  struct Node {
    Node(int its_key, Node* successor) : key(its_key), next(successor) {}

    const int key;
    std::atomic<Node*> next;
    std::atomic<bool> erased = false;
    std::mutex mutex;
  };

  template <class Change>
  bool at_position(int key, Change change) {
    for (;;) {
      Node* before = &head_;
      Node* after = before->next;
      while (after->key < key) {
        before = after;
        after = after->next;
      }
      const std::lock_guard first(before->mutex);
      const std::lock_guard second(after->mutex);
      if (before->next == after && !(kFixed && before->erased)) return change(*before, *after);
    }
  }

  Node tail_{INT_MAX, nullptr};
  Node head_{INT_MIN, &tail_};
};

STRESS_TEST(concurrent_linked_list) {
  List list;
  stress_set(list);
}

STRESS_TEST(concurrent_linked_list_generated) {
  using namespace stressmin;
  linearizable([] { return List(); }, method("insert", &List::insert, range(0, 15)),
               method("erase", &List::erase, range(0, 15)),
               method("contains", &List::contains, range(0, 15)));
}
