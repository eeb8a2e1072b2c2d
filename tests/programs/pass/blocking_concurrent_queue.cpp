// Its consumers spin 10,000 times before they sleep on a semaphore.
#include <concurrentqueue/blockingconcurrentqueue.h>

#include <cassert>
#include <chrono>
#include <thread>

int main() {
  moodycamel::BlockingConcurrentQueue<int> queue;
  const auto produce = [&] {
    for (int i = 1; i <= 2; ++i) queue.enqueue(i);
  };
  std::thread first(produce);
  std::thread second(produce);
  int sum = 0;
  int item = 0;
  for (int i = 0; i < 4; ++i) {
    queue.wait_dequeue(item);
    sum += item;
  }
  first.join();
  second.join();
  assert(sum == 6 && !queue.wait_dequeue_timed(item, std::chrono::hours(1)));
}
