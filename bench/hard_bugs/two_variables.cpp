// N threads each set two variables, and one checks that it sees both or neither. It must look
// after some thread's first write and before every thread's second.

#include <atomic>
#include <mutex>

#include "suite.hpp"

namespace {

template <bool Fixed>
void two_variables(int setters) {
  std::mutex mutex;
  const auto guard = [&] {
    return Fixed ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
  };
  std::atomic<int> width = 0;
  std::atomic<int> height = 0;
  const auto set = [&] {
    const auto lock = guard();
    width = 640;
    height = 480;
  };
  const auto check = [&] {
    const auto lock = guard();
    STRESS_CHECK(((width == 0 && height == 0) || (width == 640 && height == 480)));
  };
  run_many_and_one(setters, set, check);
}

}  // namespace

HARD_BUG(two_variables, 3)    // needs 1
HARD_BUG(two_variables, 10)   // needs 1
HARD_BUG(two_variables, 50)   // needs 1
HARD_BUG(two_variables, 100)  // needs 1
