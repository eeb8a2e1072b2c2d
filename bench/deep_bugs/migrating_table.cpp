// An open-addressing table of counters grows by cooperative migration: every thread that notices a
// migration claims chunks of slots, marks each slot as moved, and copies its count. A slot without
// a count is marked by an unconditional store, which overwrites a first count that has just
// arrived. The bug needs two preemptions. The code uses only atomics, and has no data race.

#include <atomic>

#include "suite.hpp"

namespace {

template <bool Fixed>
class CounterTable {
 public:
  ~CounterTable() { delete first_; }

  /// The key must not be 0.
  void increment(unsigned key) {
    for (;;) {
      Table* table = current_;
      if (table->next == nullptr && try_add(*table, key, 1)) return;
      migrate(table);
    }
  }

  /// No other thread may be using the table.
  int total() const {
    int sum = 0;
    for (const Slot& slot : current_.load()->slots) sum += slot.count;
    return sum;
  }

 private:
  static constexpr int kMoved = -1;
  static constexpr std::size_t kChunk = 32;
  static constexpr std::size_t kFirstSize = 256;

  struct Slot {
    std::atomic<unsigned> key;
    std::atomic<int> count;
  };

  struct Table {
    explicit Table(std::size_t size) : slots(size) {}
    ~Table() { delete next.load(); }

    std::vector<Slot> slots;
    std::atomic<std::size_t> used = 0;
    std::atomic<std::size_t> claimed = 0;
    std::atomic<std::size_t> migrated = 0;
    std::atomic<bool> growing = false;
    std::atomic<Table*> next = nullptr;
  };

  /// Returns false if the table is too full for a new key, or if the key's slot has moved.
  static bool try_add(Table& table, unsigned key, int amount) {
    const std::size_t size = table.slots.size();
    for (std::size_t index = key * 0x9E3779B1U >> 16U;; ++index) {
      Slot& slot = table.slots[index % size];
      unsigned owner = slot.key;
      if (owner == 0) {
        if (table.used >= size * 3 / 4) return false;
        if (slot.key.compare_exchange_strong(owner, key)) {
          ++table.used;
          owner = key;
        }
      }
      if (owner != key) continue;
      for (int count = slot.count; count != kMoved;) {
        if (slot.count.compare_exchange_strong(count, count + amount)) return true;
      }
      return false;
    }
  }

  static void move(Slot& slot, Table& target) {
    if (!Fixed && slot.count == 0) {
      slot.count = kMoved;
      return;
    }
    const int count = slot.count.exchange(kMoved);
    if (count > 0) STRESS_CHECK(try_add(target, slot.key, count));
  }

  void migrate(Table* table) {
    const std::size_t size = table->slots.size();
    if (!table->growing.exchange(true)) table->next = new Table(2 * size);
    while (table->next == nullptr) std::this_thread::yield();
    Table* target = table->next;
    for (std::size_t start = 0; (start = table->claimed.fetch_add(kChunk)) < size;) {
      for (std::size_t i = start; i < start + kChunk; ++i) move(table->slots[i], *target);
      const auto migrated = table->migrated += kChunk;
      if (migrated == size) current_ = target;
    }
    while (current_ == table) std::this_thread::yield();
  }

  // Each table owns its successor, so that no table is freed while a thread may still use it.
  Table* first_ = new Table(kFirstSize);
  std::atomic<Table*> current_ = first_;
};

template <bool Fixed>
void migrating_table() {
  constexpr int kThreads = 4;
  constexpr int kCalls = 56;
  constexpr int kKeys = 1000;
  CounterTable<Fixed> table;
  run_threads(kThreads, [&](int) {
    for (int i = 0; i < kCalls; ++i) table.increment(1 + stressmin::pick(kKeys));
  });
  STRESS_CHECK(table.total() == kThreads * kCalls);
}

}  // namespace

DEEP_BUG(migrating_table)
