// Threads work until the main thread, which sleeps a microsecond for each call, tells them to stop.

#include <atomic>
#include <cassert>
#include <chrono>

#include "counter.hpp"

int main(int argc, char** argv) {
  Counter counter;
  std::atomic<bool> stop = false;
  std::atomic<long> added = 0;
  auto threads = start_threads([&](int /*id*/) {
    long own = 0;
    for (; !stop; ++own) counter.add();
    added += own;
  });
  std::this_thread::sleep_for(std::chrono::microseconds(calls_of(argc, argv)));
  stop = true;
  threads.clear();
  assert(counter.get() == added);
}
