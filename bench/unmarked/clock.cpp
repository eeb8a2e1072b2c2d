// Threads work until the clock says that a microsecond has passed for each call.

#include <atomic>
#include <cassert>
#include <chrono>

#include "counter.hpp"

constexpr int kThreads = 8;

int main(int argc, char** argv) {
  const long calls = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  using std::chrono::steady_clock;
  const auto end = steady_clock::now() + std::chrono::microseconds(calls);
  Counter counter;
  std::atomic<long> added = 0;
  run_threads(kThreads, [&](int /*id*/) {
    long own = 0;
    for (; steady_clock::now() < end; ++own) counter.add();
    added += own;
  });
  assert(counter.get() == added);
}
