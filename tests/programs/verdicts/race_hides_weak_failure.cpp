// `data` can be stale, since the counter of statistics orders nothing.
// fails: assertion

#include <atomic>
#include <cassert>
#include <thread>

#ifdef FIXED
constexpr auto kRelease = std::memory_order_release;
#else
constexpr auto kRelease = std::memory_order_relaxed;
#endif

std::atomic<int> data, is_ready;
long operations;  // only for statistics, and racy

void count() {
#ifndef NO_RACE
  ++operations;
#endif
}

int main() {
  std::thread sender([] {
    data.store(42, std::memory_order_relaxed);
    count();
    is_ready.store(1, kRelease);
  });
  std::thread receiver([] {
    if (is_ready.load(std::memory_order_acquire) == 0) return;
    count();
    assert(data.load(std::memory_order_relaxed) == 42);
  });
  sender.join();
  receiver.join();
}
