// The locals are in a frame that is realigned, and that passes arguments on the stack.
#include <cassert>
#include <mutex>
#include <thread>

struct alignas(64) Padded {
  long words[32] = {};
};

struct State {
  std::mutex mutex;
  int count = 0;
  long unrelated[16] = {};
};

[[gnu::noipa]] static void add(State& state) {
  state.mutex.lock();
  const int seen = state.count;  // critical
  state.mutex.unlock();
  state.count = seen + 1;  // critical
}

[[gnu::noipa]] static void seven_arguments(void*, int, int, int, int, int, int) {}

[[gnu::noipa]] static void test() {
  Padded padded;
  State state;
  seven_arguments(&padded, 2, 3, 4, 5, 6, 7);
  std::thread other([&] { add(state); });
  add(state);
  other.join();
  assert(state.count == 2);
}

int main() { test(); }
