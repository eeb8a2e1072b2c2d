// A write-back cache reads its store without the cache's lock, and retries if a dirty entry was
// evicted meanwhile. It counts such an eviction when the write-back starts, and not when it ends.
// A miss that starts during a write-back of the same key, and ends after it, caches a stale value.
// The bug needs two preemptions. The code uses only locks, and has no data race.

#include <array>
#include <condition_variable>
#include <mutex>

#include "suite.hpp"

namespace {

class BackingStore {
 public:
  static constexpr int kKeys = 384;

  int read(int key) {
    const std::lock_guard lock(mutex_);
    return values_[key];
  }

  void write(int key, int value) {
    const std::lock_guard lock(mutex_);
    values_[key] = value;
  }

 private:
  std::mutex mutex_;
  std::array<int, kKeys> values_{};
};

template <bool Fixed>
class WriteBackCache {
 public:
  /// Adds to the key's value, and returns the sum.
  int add(int key, int amount) {
    std::unique_lock lock(mutex_);
    Entry* entry = nullptr;
    while ((entry = find(key)) == nullptr) load(key, lock);
    entry->last_use = ++clock_;
    if (amount != 0) entry->dirty = true;
    return entry->value += amount;
  }

 private:
  static constexpr int kNoKey = -1;
  static constexpr int kWays = 2;
  static constexpr int kSets = 4;

  struct Entry {
    int key = kNoKey;
    int value = 0;
    int last_use = 0;
    bool dirty = false;
  };

  Entry* find(int key) {
    for (Entry& entry : sets_[key % kSets]) {
      if (entry.key == key) return &entry;
    }
    return nullptr;
  }

  Entry& least_recent(int key) {
    Entry* oldest = sets_[key % kSets].data();
    for (Entry& entry : sets_[key % kSets]) {
      if (entry.last_use < oldest->last_use) oldest = &entry;
    }
    return *oldest;
  }

  /// Makes one attempt to bring the key into the cache.
  void load(int key, std::unique_lock<std::mutex>& lock) {
    const int write_backs = write_backs_;
    lock.unlock();
    const int value = store_.read(key);
    lock.lock();
    if (write_backs_ != write_backs || find(key) != nullptr) return;
    Entry& slot = least_recent(key);
    if (writing_ == key || (slot.dirty && writing_ != kNoKey)) {
      written_.wait(lock);
      return;
    }
    const Entry victim = slot;
    slot = {key, value, ++clock_, false};
    if (victim.dirty) write_back(victim, lock);
  }

  void write_back(const Entry& victim, std::unique_lock<std::mutex>& lock) {
    writing_ = victim.key;
    if (!Fixed) ++write_backs_;
    lock.unlock();
    store_.write(victim.key, victim.value);
    lock.lock();
    if (Fixed) ++write_backs_;
    writing_ = kNoKey;
    written_.notify_all();
  }

  BackingStore store_;
  std::mutex mutex_;
  std::condition_variable written_;
  std::array<std::array<Entry, kWays>, kSets> sets_;
  int clock_ = 0;
  int writing_ = kNoKey;
  int write_backs_ = 0;
};

template <bool Fixed>
void lru_cache() {
  constexpr int kThreads = 3;
  constexpr int kKeysEach = BackingStore::kKeys / kThreads;
  constexpr int kCalls = 70;
  constexpr int kWriteOneIn = 40;
  WriteBackCache<Fixed> cache;
  run_threads(kThreads, [&](int thread) {
    std::array<int, kKeysEach> expected{};
    for (int i = 0; i < kCalls; ++i) {
      const int own = stressmin::pick(kKeysEach);
      const int amount = stressmin::pick(kWriteOneIn) == 0 ? 1 : 0;
      expected[own] += amount;
      STRESS_CHECK(cache.add(own * kThreads + thread, amount) == expected[own]);
    }
  });
}

}  // namespace

DEEP_BUG(lru_cache)
