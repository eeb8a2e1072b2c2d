// Threads work until the clock says that a microsecond has passed for each call.

#include <atomic>
#include <cassert>
#include <chrono>

#include "counter.hpp"

int main(int argc, char** argv) {
  using std::chrono::steady_clock;
  const auto end = steady_clock::now() + std::chrono::microseconds(calls_of(argc, argv));
  Counter counter;
  std::atomic<long> added = 0;
  run_threads([&](int /*id*/) {
    long own = 0;
    for (; steady_clock::now() < end; ++own) counter.add();
    added += own;
  });
  assert(counter.get() == added);
}
