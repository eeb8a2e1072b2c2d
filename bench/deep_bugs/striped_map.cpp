// A hash set has a lock for each stripe of buckets, and takes all of them to resize. An insertion
// into a full bucket releases its stripe while it gets an overflow node from the pool. It then uses
// the bucket number that it computed before, which is wrong if the table has grown in between.
// The bug needs one preemption. The code uses only locks, and has no data race.

#include <array>
#include <mutex>

#include "suite.hpp"

namespace {

template <bool Fixed>
class StripedSet {
 public:
  /// The key must not be in the set.
  void insert(unsigned key) {
    const unsigned code = hash(key);
    Stripe& stripe = stripes_[code % kStripes];
    std::unique_lock lock(stripe.mutex);
    std::size_t index = code % buckets_.size();
    if (!buckets_[index].try_add(key)) {
      lock.unlock();
      Node* node = allocate(key);
      lock.lock();
      if (Fixed) index = code % buckets_.size();
      buckets_[index].link(node);
    }
    const std::size_t size = buckets_.size();
    const bool crowded = ++stripe.keys > size / kStripes * kLoad;
    lock.unlock();
    if (crowded) grow(size);
  }

  bool contains(unsigned key) {
    const unsigned code = hash(key);
    const std::lock_guard lock(stripes_[code % kStripes].mutex);
    bool found = false;
    buckets_[code % buckets_.size()].for_each([&](unsigned other) { found |= other == key; });
    return found;
  }

 private:
  static constexpr std::size_t kStripes = 4;
  static constexpr std::size_t kInline = 8;
  static constexpr std::size_t kLoad = 2;

  struct Node {
    unsigned key;
    Node* next;
  };

  struct Bucket {
    bool try_add(unsigned key) {
      if (count == kInline) return false;
      keys[count++] = key;
      return true;
    }
    void link(Node* node) {
      node->next = overflow;
      overflow = node;
    }
    void for_each(auto visit) const {
      for (std::size_t i = 0; i < count; ++i) visit(keys[i]);
      for (const Node* node = overflow; node != nullptr; node = node->next) visit(node->key);
    }

    std::size_t count = 0;
    std::array<unsigned, kInline> keys{};
    Node* overflow = nullptr;
  };

  struct Stripe {
    std::mutex mutex;
    std::size_t keys = 0;
  };

  static unsigned hash(unsigned key) {
    key *= 0x9E3779B1U;
    return (key ^ key >> 15U) * 0x85EBCA6BU >> 16U;
  }

  Node* allocate(unsigned key) {
    const std::lock_guard lock(pool_mutex_);
    return &(pool_.at(pool_used_++) = {key, nullptr});
  }

  void grow(std::size_t from) {
    const std::lock_guard first(stripes_[0].mutex);
    if (buckets_.size() != from) return;
    for (std::size_t i = 1; i < kStripes; ++i) stripes_[i].mutex.lock();
    std::vector<Bucket> larger(2 * from);
    for (const Bucket& bucket : buckets_) {
      bucket.for_each([&](unsigned key) {
        Bucket& target = larger[hash(key) % larger.size()];
        if (!target.try_add(key)) target.link(allocate(key));
      });
    }
    buckets_.swap(larger);
    for (std::size_t i = 1; i < kStripes; ++i) stripes_[i].mutex.unlock();
  }

  std::array<Stripe, kStripes> stripes_;
  std::vector<Bucket> buckets_ = std::vector<Bucket>(16);
  std::mutex pool_mutex_;
  std::array<Node, 512> pool_;
  std::size_t pool_used_ = 0;
};

template <bool Fixed>
void striped_map() {
  constexpr int kThreads = 4;
  constexpr int kKeysEach = 48;
  StripedSet<Fixed> set;
  std::array<std::array<unsigned, kKeysEach>, kThreads> inserted;
  run_threads(kThreads, [&](int thread) {
    for (int i = 0; i < kKeysEach; ++i) {
      inserted[thread][i] = (stressmin::pick(1000) * kKeysEach + i) * kThreads + thread;
      set.insert(inserted[thread][i]);
    }
    for (const unsigned key : inserted[thread]) STRESS_CHECK(set.contains(key));
  });
}

}  // namespace

DEEP_BUG(striped_map)
