// N writers fill in a record in two stages, each under a lock of its own. The reader takes the
// first stage for a promise of the second. There is no data race.

#include <mutex>

#include "suite.hpp"

namespace {

template <bool Fixed>
void two_stage(int writers) {
  std::mutex key_mutex;
  std::mutex hash_mutex;
  int key = 0;
  int hash = 0;
  const auto write = [&] {
    std::unique_lock first(key_mutex);
    key = 7;
    if (!Fixed) first.unlock();
    const std::lock_guard second(hash_mutex);
    hash = 49;
  };
  const auto read = [&] {
    std::unique_lock first(key_mutex);
    const int seen = key;
    first.unlock();
    if (seen == 0) return;
    const std::lock_guard second(hash_mutex);
    STRESS_CHECK(hash == seen * seen);
  };
  run_many_and_one(writers, write, read);
}

}  // namespace

HARD_BUG(two_stage, 3)    // needs 1
HARD_BUG(two_stage, 10)   // needs 1
HARD_BUG(two_stage, 50)   // needs 1
HARD_BUG(two_stage, 100)  // needs 1
