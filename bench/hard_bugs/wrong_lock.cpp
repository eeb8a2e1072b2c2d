// N threads count under one lock, and one more under another.

#include <mutex>

#include "suite.hpp"

namespace {

template <bool Fixed>
void wrong_lock(int counters) {
  std::mutex right;
  std::mutex wrong;
  int count = 0;
  const auto count_under = [&](std::mutex& mutex) {
    return [&] {
      const std::lock_guard lock(mutex);
      ++count;
    };
  };
  run_many_and_one(counters, count_under(right), count_under(Fixed ? right : wrong));
  STRESS_CHECK(count == counters + 1);
}

}  // namespace

HARD_BUG(wrong_lock, 3)    // needs 1
HARD_BUG(wrong_lock, 10)   // needs 1
HARD_BUG(wrong_lock, 100)  // needs 1
