// Debian's atomic_queue, whose push and pop spin.
#include <atomic_queue/atomic_queue.h>

#include <atomic>
#include <cassert>
#include <thread>

int main() {
  static atomic_queue::AtomicQueue2<int, 2> queue;
  std::atomic<int> sum = 0;
  const auto produce = [] {
    for (int i = 1; i <= 3; ++i) queue.push(i);
  };
  const auto consume = [&] {
    for (int i = 0; i < 3; ++i) sum += queue.pop();
  };
  std::thread threads[] = {std::thread(produce), std::thread(produce), std::thread(consume)};
  consume();
  for (std::thread& thread : threads) thread.join();
  assert(sum == 12);
}
