// HashSet: chained buckets, each with a lock.
//
// The fault: insert asks contains, and then takes the bucket's lock again to add the key.
// Smallest failure: 2 threads, 2 calls, 1 preemption. Two inserts of one key both find it absent.

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "set_stress.hpp"

class HashSet {
 public:
  bool insert(int key) {
    if (contains(key)) return false;
    Bucket& bucket = bucket_of(key);
    const std::lock_guard lock(bucket.mutex);
    if (kFixed && bucket.has(key)) return false;
    bucket.keys.push_back(key);
    return true;
  }

  bool erase(int key) {
    Bucket& bucket = bucket_of(key);
    const std::lock_guard lock(bucket.mutex);
    return std::erase(bucket.keys, key) > 0;
  }

  bool contains(int key) {
    Bucket& bucket = bucket_of(key);
    const std::lock_guard lock(bucket.mutex);
    return bucket.has(key);
  }

 private:
  struct Bucket {
    std::mutex mutex;
    std::vector<int> keys;

    [[nodiscard]] bool has(int key) const { return std::count(keys.begin(), keys.end(), key) > 0; }
  };

  Bucket& bucket_of(int key) { return buckets_[static_cast<unsigned>(key) % buckets_.size()]; }

  std::array<Bucket, 8> buckets_;
};

STRESS_TEST(hash_set) {
  HashSet set;
  stress_set(set);
}

STRESS_TEST(hash_set_generated) {
  using namespace stressmin;
  linearizable([] { return HashSet(); }, method("insert", &HashSet::insert, range(0, 15)),
               method("erase", &HashSet::erase, range(0, 15)),
               method("contains", &HashSet::contains, range(0, 15)));
}
