// Threads work until the main thread, which sleeps a microsecond for each call, tells them to stop.

#include <atomic>
#include <cassert>
#include <chrono>

#include "counter.hpp"

constexpr int kThreads = 8;

int main(int argc, char** argv) {
  const long calls = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  Counter counter;
  std::atomic<bool> stop = false;
  std::atomic<long> added = 0;
  auto threads = start_threads(kThreads, [&](int /*id*/) {
    long own = 0;
    for (; !stop; ++own) counter.add();
    added += own;
  });
  std::this_thread::sleep_for(std::chrono::microseconds(calls));
  stop = true;
  threads.clear();
  assert(counter.get() == added);
}
