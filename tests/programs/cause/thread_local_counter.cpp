// One thread resets another's thread-local counter, and loses an update of it.
#include <atomic>
#include <cassert>
#include <thread>

struct Stats {
  std::atomic<long> calls, pending;
};
thread_local Stats stats;
std::atomic<Stats*> registered;
std::atomic<bool> collected;
long total;

void collect(Stats* from) {
#ifdef FIXED
  total += from->pending.exchange(0);
#else
  total += from->pending;  // critical
  from->pending = 0;       // critical
#endif
}

int main() {
  long rest = 0;
  std::thread worker([&] {
    registered = &stats;
    for (int i = 0; i < 3; ++i) ++stats.pending;  // critical
    collected.wait(false);
    rest = stats.pending;
  });
  while (!registered) std::this_thread::yield();
  collect(registered);
  collected = true;
  collected.notify_one();
  worker.join();
  assert(total + rest == 3);
}
