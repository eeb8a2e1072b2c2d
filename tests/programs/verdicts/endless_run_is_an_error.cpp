// After a lost update both threads count their polls for ever.
// fails: livelock
// says: no end in sight

#include <atomic>
#include <thread>

std::atomic<int> finished;
std::atomic<long> polls;

void work() {
#ifdef FIXED
  finished += 1;
#else
  finished = finished + 1;
#endif
  while (finished != 2) ++polls;
}

int main() {
  std::thread worker(work);
  work();
  worker.join();
}
