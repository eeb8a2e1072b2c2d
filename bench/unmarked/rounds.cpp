// Many short rounds, each with threads of its own and a check.

#include <cassert>

#include "counter.hpp"

int main(int argc, char** argv) {
  constexpr long kCallsOfARound = 20;
  for (long left = calls_of(argc, argv); left > 0; left -= kCallsOfARound) {
    Counter counter;
    run_threads([&](int /*id*/) {
      for (long call = 0; call < kCallsOfARound; ++call) counter.add();
    });
    assert(counter.get() == kThreads * kCallsOfARound);
  }
}
