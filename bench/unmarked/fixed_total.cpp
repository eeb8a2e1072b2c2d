// A check of a fixed total, after all threads have ended.

#include <cassert>

#include "counter.hpp"

constexpr int kThreads = 8;

int main(int argc, char** argv) {
  const long calls = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  Counter counter;
  run_threads(kThreads, [&](int /*id*/) {
    for (long call = 0; call < calls; ++call) counter.add();
  });
  assert(counter.get() == kThreads * calls);
}
