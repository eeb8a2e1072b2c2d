// A producer's update falls between the consumer's load and its store. Most updates between two of
// the consumer's steps are harmless.
#include <atomic>
#include <cassert>
#include <thread>

constexpr int kEach = 500;
std::atomic<int> pending{0}, producers{2};
long taken = 0;

void produce() {
  for (int i = 0; i < kEach; ++i) ++pending;  // critical
  --producers;
}

void consume() {
  while (producers > 0 || pending > 0) {
#ifdef FIXED
    const int batch = pending.exchange(0);
#else
    const int batch = pending;   // critical
    if (batch > 0) pending = 0;  // critical
#endif
    taken += batch;
    std::this_thread::yield();
  }
}

int main() {
  std::thread a(produce), b(produce), consumer(consume);
  a.join();
  b.join();
  consumer.join();
  assert(taken == 2 * kEach);
}
