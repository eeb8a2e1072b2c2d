// ConcurrentHashMap: counters under striped locks, in a table that doubles when it gets full.
//
// The fault: add finds its bucket before it takes the stripe's lock, and a resize may come between.
// Smallest failure: 2 threads, 3 calls, 1 preemption. One key is added first, which fills the
// table. An add finds its bucket, another adds a second key and so resizes, and the first then
// counts in the old table.

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class HashMap {
 public:
  void add(unsigned key) {
    {
      Bucket* bucket = &bucket_of(*table_, key);
      const std::lock_guard lock(stripes_[key % stripes_.size()]);
      if (kFixed) bucket = &bucket_of(*table_, key);
      for (Entry& entry : *bucket) {
        if (entry.key == key) return static_cast<void>(++entry.count);
      }
      bucket->push_back({key, 1});
    }
    if (++size_ > table_.load()->size() / 2) grow();
  }

  int get(unsigned key) {
    const std::lock_guard lock(stripes_[key % stripes_.size()]);
    for (const Entry& entry : bucket_of(*table_, key)) {
      if (entry.key == key) return entry.count;
    }
    return 0;
  }

 private:
  struct Entry {
    unsigned key;
    int count;
  };
  using Bucket = std::vector<Entry>;
  using Table = std::vector<Bucket>;

  static Bucket& bucket_of(Table& table, unsigned key) { return table[key % table.size()]; }

  /// The old table is not freed, since others may be about to look at it.
  void grow() {
    const std::lock_guard first(stripes_[0]);
    const std::lock_guard second(stripes_[1]);
    const Table& old = *table_;
    if (size_ <= old.size() / 2) return;
    auto* larger = new Table(2 * old.size());
    for (const Bucket& bucket : old) {
      for (const Entry& entry : bucket) bucket_of(*larger, entry.key).push_back(entry);
    }
    table_ = larger;
  }

  std::array<std::mutex, 2> stripes_;
  std::atomic<Table*> table_ = new Table(2);
  std::atomic<std::size_t> size_ = 0;
};

STRESS_TEST(concurrent_hash_map) {
  constexpr int kKeys = 32;
  HashMap map;
  int added = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    const bool adds = stressmin::pick(2) == 0;
    const auto key = static_cast<unsigned>(stressmin::pick(kKeys));
    if (adds) {
      STRESS_CALL("add", key) {
        map.add(key);
        STRESS_QUIET { ++added; }
      }
    } else {
      STRESS_CALL("get", key) {
        map.get(key);
      }
    }
  });
  int counted = 0;
  for (unsigned key = 0; key < kKeys; ++key) counted += map.get(key);
  STRESS_CHECK(counted == added);
}

STRESS_TEST(concurrent_hash_map_generated) {
  using namespace stressmin;
  linearizable([] { return HashMap(); }, method("add", &HashMap::add, range(0, 31)),
               method("get", &HashMap::get, range(0, 31)));
}
