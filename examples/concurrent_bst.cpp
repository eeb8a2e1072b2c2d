// ConcurrentBST: a lock-free search tree whose nodes are marked as erased, on the monitor library.
//
// The fault: insert fills an empty link with a store, where it needs a compare-exchange.
// Smallest failure: 2 threads, 2 calls, 1 preemption. Two inserts find the same link empty, and one
// overwrites the other's node.

#include "set_stress.hpp"

class Tree {
 public:
  bool insert(int key) {
    for (Link* link = &root_;;) {
      Node* node = link->load();
      if (node == nullptr && attach(*link, node, key)) return true;
      if (node->key == key) return !node->present.exchange(true);
      link = &node->link_towards(key);
    }
  }

  bool erase(int key) {
    Node* node = find(key);
    return node != nullptr && node->present.exchange(false);
  }

  bool contains(int key) {
    const Node* node = find(key);
    return node != nullptr && node->present.load();
  }

 private:
  struct Node;
  using Link = stressmin::Atomic<Node*>;

  struct Node {
    explicit Node(int its_key) : key(its_key) {}
    Link& link_towards(int other) { return other < key ? left : right; }

    const int key;
    stressmin::Atomic<bool> present{"present", true};
    Link left{"left", nullptr};
    Link right{"right", nullptr};
  };

  /// If another node got there first, `rival` is that node.
  static bool attach(Link& link, Node*& rival, int key) {
    auto* node = new Node(key);
    if (!kFixed) {
      link.store(node);
    } else if (!link.compare_exchange(rival, node)) {
      delete node;
      return false;
    }
    return true;
  }

  Node* find(int key) {
    Node* node = root_.load();
    while (node != nullptr && node->key != key) node = node->link_towards(key).load();
    return node;
  }

  Link root_{"root", nullptr};
};

STRESS_TEST(concurrent_bst) {
  Tree tree;
  stress_set(tree);
}

STRESS_TEST(concurrent_bst_generated) {
  using namespace stressmin;
  linearizable([] { return Tree(); }, method("insert", &Tree::insert, range(0, 15)),
               method("erase", &Tree::erase, range(0, 15)),
               method("contains", &Tree::contains, range(0, 15)));
}
