// A table of records is read without locks, and replaced records are freed two epochs later. A
// writer stamps a replaced record with the epoch in which it pinned itself, not with the current
// one. If the epoch has advanced since, a reader of the newer epoch can still hold the record when
// it is freed. The bug needs two preemptions. The code uses only atomics, and has no data race
// other than the use after free.

#include <array>
#include <atomic>

#include "suite.hpp"

namespace {

template <bool Fixed>
class EpochTable {
 public:
  static constexpr int kThreads = 3;
  static constexpr int kKeys = 64;

  EpochTable() {
    for (int key = 0; key < kKeys; ++key) records_[key] = new Record{key, 0};
  }

  ~EpochTable() {
    for (std::atomic<Record*>& record : records_) delete record.load();
    for (Participant& participant : participants_) free_before(participant, epoch_ + 1);
  }

  int read(int thread, int key) {
    pin(thread);
    const Record* record = records_[key];
    const int value = record->value;
    unpin(thread);
    return value;
  }

  void write(int thread, int key, int value) {
    Participant& self = participants_[thread];
    auto* fresh = new Record{value, 0};
    const int pinned = pin(thread);
    Record* old = records_[key].exchange(fresh);
    old->retired_in = Fixed ? epoch_.load() : pinned;
    self.retired.push_back(old);
    unpin(thread);
    if (++self.writes % kCollectEvery == 0) {
      try_advance();
      free_before(self, epoch_ - 1);
    }
  }

 private:
  static constexpr int kIdle = -1;
  static constexpr int kCollectEvery = 16;

  struct Record {
    int value;
    int retired_in;
  };

  struct Participant {
    std::atomic<int> epoch = kIdle;
    int writes = 0;
    std::vector<Record*> retired;
  };

  int pin(int thread) {
    for (;;) {
      const int epoch = epoch_;
      participants_[thread].epoch = epoch;
      if (epoch_ == epoch) return epoch;
    }
  }

  void unpin(int thread) { participants_[thread].epoch = kIdle; }

  /// Advances the epoch if every pinned thread has seen the current one.
  void try_advance() {
    int epoch = epoch_;
    for (const Participant& participant : participants_) {
      const int seen = participant.epoch;
      if (seen != kIdle && seen != epoch) return;
    }
    epoch_.compare_exchange_strong(epoch, epoch + 1);
  }

  static void free_before(Participant& owner, int epoch) {
    auto kept = owner.retired.begin();
    while (kept != owner.retired.end() && (*kept)->retired_in < epoch) delete *kept++;
    owner.retired.erase(owner.retired.begin(), kept);
  }

  std::atomic<int> epoch_ = 0;
  std::array<Participant, kThreads> participants_;
  std::array<std::atomic<Record*>, kKeys> records_;
};

template <bool Fixed>
void epoch_reclaim() {
  using Table = EpochTable<Fixed>;
  constexpr int kCalls = 200;
  Table table;
  run_threads(Table::kThreads, [&](int thread) {
    for (int i = 0; i < kCalls; ++i) {
      const int key = stressmin::pick(Table::kKeys);
      if (stressmin::pick(3) == 0) {
        table.write(thread, key, key + i * Table::kKeys);
      } else {
        STRESS_CHECK(table.read(thread, key) % Table::kKeys == key);
      }
    }
  });
}

}  // namespace

DEEP_BUG(epoch_reclaim)
