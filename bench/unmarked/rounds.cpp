// Many short rounds, each with threads of its own and a check.

#include <cassert>

#include "counter.hpp"

constexpr int kThreads = 8;

int main(int argc, char** argv) {
  const long calls = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  constexpr long kCallsOfARound = 20;
  for (long left = calls; left > 0; left -= kCallsOfARound) {
    Counter counter;
    run_threads(kThreads, [&](int /*id*/) {
      for (long call = 0; call < kCallsOfARound; ++call) counter.add();
    });
    assert(counter.get() == kThreads * kCallsOfARound);
  }
}
