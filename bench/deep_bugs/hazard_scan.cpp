// A registry protects its readers with two hazard pointers each. A lookup protects an entry with
// the second, and then hands it over to the first for as long as the caller uses it. A scan reads
// the first before the second, so it can miss the entry in both, and free it.
// The bug needs three preemptions. The code uses only atomics, and has no data race other than the
// use after free.

#include <array>
#include <atomic>

#include "suite.hpp"

namespace {

template <bool Fixed>
class Registry {
 public:
  static constexpr int kThreads = 3;
  static constexpr int kKeys = 96;

  struct Entry {
    int key;
    int version;
  };

  Registry() {
    for (int key = 0; key < kKeys; ++key) entries_[key] = new Entry{key, 0};
  }

  ~Registry() {
    for (std::atomic<Entry*>& entry : entries_) delete entry.load();
    for (Reader& reader : readers_) scan(reader);
  }

  /// The entry stays valid until the thread calls `close`.
  const Entry* open(int thread, int key) {
    Reader& self = readers_[thread];
    Entry* entry = nullptr;
    do {
      entry = entries_[key];
      self.hazards[kCursor] = entry;
    } while (entries_[key] != entry);
    self.hazards[kResult] = entry;
    self.hazards[kCursor] = nullptr;
    return entry;
  }

  void close(int thread) { readers_[thread].hazards[kResult] = nullptr; }

  void replace(int thread, int key, int version) {
    Reader& self = readers_[thread];
    self.retired.push_back(entries_[key].exchange(new Entry{key, version}));
    if (self.retired.size() >= kScanAt) scan(self);
  }

 private:
  // The fix is to hand an entry over only in the direction in which a scan reads.
  static constexpr int kCursor = Fixed ? 0 : 1;
  static constexpr int kResult = 1 - kCursor;
  static constexpr std::size_t kScanAt = 16;

  struct Reader {
    std::array<std::atomic<Entry*>, 2> hazards{};
    std::vector<Entry*> retired;
  };

  void scan(Reader& self) {
    std::vector<const Entry*> in_use;
    for (const Reader& reader : readers_) {
      for (const std::atomic<Entry*>& hazard : reader.hazards) {
        if (const Entry* entry = hazard) in_use.push_back(entry);
      }
    }
    std::size_t kept = 0;
    for (Entry* entry : self.retired) {
      bool used = false;
      for (const Entry* other : in_use) used |= other == entry;
      if (used) {
        self.retired[kept++] = entry;
      } else {
        delete entry;
      }
    }
    self.retired.resize(kept);
  }

  std::array<std::atomic<Entry*>, kKeys> entries_;
  std::array<Reader, kThreads> readers_;
};

template <bool Fixed>
void hazard_scan() {
  using Table = Registry<Fixed>;
  constexpr int kCalls = 180;
  Table registry;
  run_threads(Table::kThreads, [&](int thread) {
    for (int i = 0; i < kCalls; ++i) {
      const int key = stressmin::pick(Table::kKeys);
      if (stressmin::pick(4) == 0) {
        registry.replace(thread, key, i);
      } else {
        STRESS_CHECK(registry.open(thread, key)->key == key);
        registry.close(thread);
      }
    }
  });
}

}  // namespace

DEEP_BUG(hazard_scan)
