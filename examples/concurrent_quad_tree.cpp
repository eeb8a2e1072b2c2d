// ConcurrentQuadTree: a lock-free tree of points on a 4 x 4 grid, one point to a leaf.
//
// The fault: a leaf that has to split is replaced with a store, where it needs a compare-exchange.
// Smallest failure: 2 threads, 3 calls, 1 preemption. One point is inserted first, so that there is
// a leaf. Two inserts both split it, and one overwrites the other's subtree.

#include <array>
#include <atomic>

#include "set_stress.hpp"

/// A point is its four bits of position: two for the quadrant, and two within that.
class QuadTree {
 public:
  bool insert(int point) {
    for (;;) {
      auto [link, node, level] = descend(point);
      if (node == nullptr) {
        if (link->compare_exchange_strong(node, new Node{point})) return true;
      } else if (node->point == point) {
        return !node->present.exchange(true);
      } else {
        auto* split = new Node{kInner};
        split->children[quadrant(node->point, level)] = node;
        if (kFixed) {
          link->compare_exchange_strong(node, split);
        } else {
          *link = split;
        }
      }
    }
  }

  bool erase(int point) {
    Node* node = descend(point).node;
    return node != nullptr && node->point == point && node->present.exchange(false);
  }

  bool contains(int point) {
    const Node* node = descend(point).node;
    return node != nullptr && node->point == point && node->present;
  }

 private:
  static constexpr int kInner = -1;

  struct Node {
    int point;
    std::atomic<bool> present = true;
    std::array<std::atomic<Node*>, 4> children{};
  };

  struct Position {
    std::atomic<Node*>* link;
    Node* node;  // a leaf, or null
    int level;
  };

  static int quadrant(int point, int level) { return point >> (2 - 2 * level) & 3; }

  Position descend(int point) {
    Position at{&root_, root_, 0};
    while (at.node != nullptr && at.node->point == kInner) {
      at.link = &at.node->children[quadrant(point, at.level++)];
      at.node = *at.link;
    }
    return at;
  }

  std::atomic<Node*> root_ = nullptr;
};

STRESS_TEST(concurrent_quad_tree) {
  QuadTree tree;
  stress_set(tree);
}

STRESS_TEST(concurrent_quad_tree_generated) {
  using namespace stressmin;
  linearizable([] { return QuadTree(); }, method("insert", &QuadTree::insert, range(0, 15)),
               method("erase", &QuadTree::erase, range(0, 15)),
               method("contains", &QuadTree::contains, range(0, 15)));
}
