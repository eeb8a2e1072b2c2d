// A B-link tree of two levels splits a full leaf first, and tells the root afterwards. A thread
// that comes to a leaf which no longer covers its key follows the link to the right, but only once.
// If two splits have come between the root and the leaf, the key goes into a leaf that does not
// cover it, and is never found again. The bug needs one long preemption, or two shorter ones. The
// code uses only locks, and has no data race.

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>

#include "../suite.hpp"

namespace {

template <bool Fixed>
class LinkedTree {
 public:
  LinkedTree(int keys, int leaves) {
    Leaf* right = nullptr;
    int end = std::numeric_limits<int>::max();
    for (int i = leaves - 1; i >= 0; --i) {
      auto leaf = std::make_unique<Leaf>();
      leaf->right = right;
      leaf->end = end;
      right = leaf.get();
      end = i * keys / leaves;
      root_[end] = std::move(leaf);
    }
  }

  void insert(int key) {
    auto [leaf, lock] = find(key);
    leaf->keys[leaf->count++] = key;
    if (leaf->count < kLeafSize) return;
    std::unique_ptr<Leaf> sibling = split(*leaf);
    const int separator = leaf->end;
    lock.unlock();
    const std::lock_guard root_lock(root_mutex_);
    root_[separator] = std::move(sibling);
  }

  bool contains(int key) {
    const auto [leaf, lock] = find(key);
    const auto last = leaf->keys.begin() + leaf->count;
    return std::find(leaf->keys.begin(), last, key) != last;
  }

 private:
  static constexpr int kLeafSize = 24;

  /// A leaf covers the keys from the end of its left neighbour up to, but without, its own end.
  struct Leaf {
    std::mutex mutex;
    Leaf* right = nullptr;
    int end = 0;
    int count = 0;
    std::array<int, kLeafSize> keys{};
  };

  Leaf* descend(int key) {
    const std::lock_guard lock(root_mutex_);
    return std::prev(root_.upper_bound(key))->second.get();
  }

  std::pair<Leaf*, std::unique_lock<std::mutex>> find(int key) {
    Leaf* leaf = descend(key);
    std::unique_lock lock(leaf->mutex);
    while (key >= leaf->end) {
      leaf = leaf->right;
      lock = std::unique_lock(leaf->mutex);
      if (!Fixed) break;
    }
    return {leaf, std::move(lock)};
  }

  static std::unique_ptr<Leaf> split(Leaf& leaf) {
    constexpr int kKept = kLeafSize / 2;
    auto sibling = std::make_unique<Leaf>();
    std::ranges::sort(leaf.keys);
    std::copy(leaf.keys.begin() + kKept, leaf.keys.end(), sibling->keys.begin());
    sibling->count = kLeafSize - kKept;
    sibling->end = leaf.end;
    sibling->right = leaf.right;
    leaf.count = kKept;
    leaf.end = sibling->keys.front();
    leaf.right = sibling.get();
    return sibling;
  }

  std::mutex root_mutex_;
  std::map<int, std::unique_ptr<Leaf>> root_;
};

template <bool Fixed>
void leaf_split() {
  constexpr int kThreads = 3;
  constexpr int kInserts = 72;
  constexpr int kLeaves = 7;
  constexpr int kPrefixes = 256;
  constexpr int kSerials = kThreads * kInserts;
  LinkedTree<Fixed> tree(kPrefixes * kSerials, kLeaves);
  std::array<std::array<int, kInserts>, kThreads> inserted{};
  run_threads(kThreads, [&](int thread) {
    for (int i = 0; i < kInserts; ++i) {
      const int key = stressmin::pick(kPrefixes) * kSerials + thread * kInserts + i;
      tree.insert(key);
      inserted[thread][i] = key;
    }
    for (const int key : inserted[thread]) STRESS_CHECK(tree.contains(key));
  });
}

}  // namespace

DEEP_BUG(leaf_split)
