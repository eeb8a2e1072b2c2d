// A check of a fixed total, after all threads have ended.

#include <cassert>

#include "counter.hpp"

int main(int argc, char** argv) {
  const long calls = calls_of(argc, argv);
  Counter counter;
  run_threads([&](int /*id*/) {
    for (long call = 0; call < calls; ++call) counter.add();
  });
  assert(counter.get() == kThreads * calls);
}
