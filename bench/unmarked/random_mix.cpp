// A random mix of operations on a table, where a look-up checks and then acts.

#include <mutex>
#include <random>
#include <unordered_map>

#include "family.hpp"

class Table {
 public:
  void put(unsigned key) {
    const std::lock_guard lock(mutex_);
    entries_[key] = key;
  }

  void erase(unsigned key) {
    const std::lock_guard lock(mutex_);
    entries_.erase(key);
  }

  unsigned look_up(unsigned key) {
    if (!kFixed) return has(key) ? get(key) : 0;
    const std::lock_guard lock(mutex_);
    return entries_.contains(key) ? entries_.at(key) : 0;
  }

 private:
  bool has(unsigned key) {
    const std::lock_guard lock(mutex_);
    return entries_.contains(key);
  }

  unsigned get(unsigned key) {
    const std::lock_guard lock(mutex_);
    return entries_.at(key);
  }

  std::mutex mutex_;
  std::unordered_map<unsigned, unsigned> entries_;
};

constexpr int kThreads = 8;

int main(int argc, char** argv) {
  const long calls = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  Table table;
  run_threads(kThreads, [&](int id) {
    std::minstd_rand random(static_cast<unsigned>(id) + 1);
    for (long call = 0; call < calls; ++call) {
      const auto key = static_cast<unsigned>(random() % 1000);
      const auto kind = random() % 100;
      if (kind < 30) {
        table.put(key);
      } else if (kind < 40) {
        table.erase(key);
      } else {
        table.look_up(key);
      }
    }
  });
}
