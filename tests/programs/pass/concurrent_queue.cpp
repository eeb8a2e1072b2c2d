// moodycamel's multi-producer queue, which hashes the address of a thread-local.
#include <concurrentqueue/concurrentqueue.h>

#include <atomic>
#include <cassert>
#include <thread>

int main() {
  moodycamel::ConcurrentQueue<int> queue;
  std::atomic<int> sum = 0;
  const auto work = [&] {
    for (int i = 1; i <= 3; ++i) queue.enqueue(i);
    for (int taken = 0, item = 0; taken < 3;) {
      if (!queue.try_dequeue(item)) continue;
      sum += item;
      ++taken;
    }
  };
  std::thread first(work);
  std::thread second(work);
  first.join();
  second.join();
  assert(sum == 12);
}
