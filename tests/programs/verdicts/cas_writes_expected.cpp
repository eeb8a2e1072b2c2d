// The failed exchange writes to `expected` between the two reads.
// fails: assertion
// twin: proof

#include <atomic>
#include <cassert>
#include <thread>

std::atomic<int> state{1};
int expected = 0;  // the bug: shared

void try_to_start() {
#if defined FIXED
  int own = 0;
  state.compare_exchange_strong(own, 2);
#elif defined BY_HAND
  int own = expected;
  if (!state.compare_exchange_strong(own, 2)) expected = own;
#else
  state.compare_exchange_strong(expected, 2);
#endif
}

int main() {
  std::thread starter(try_to_start);
  const volatile int& watched = expected;
  const int first = watched;
  assert(first == watched);
  starter.join();
}
