// A livelock: shutting down takes the flag that the waker scans for, so the scan never ends.
#include <atomic>
#include <memory>
#include <thread>

#ifndef WORKERS
#define WORKERS 2
#endif

struct Pool {
  struct Slot {
    std::atomic<bool> asleep{false};
  };
  unsigned count = WORKERS;
  std::unique_ptr<Slot[]> slots = std::make_unique<Slot[]>(WORKERS);
  std::atomic<bool> stopped{false};

  bool claim(unsigned i) { return slots[i].asleep && slots[i].asleep.exchange(false); }  // critical

  [[gnu::noinline]] void wake_one() {
    for (;;) {
      for (unsigned i = 0; i < count; ++i) {
        if (claim(i)) return;  // critical
      }
#ifdef FIXED
      if (stopped) return;
#endif
    }
  }
  void shut_down() {
    stopped = true;
    for (unsigned i = 0; i < count; ++i) claim(i);  // critical
  }
};

int main() {
  Pool pool;
  pool.slots[0].asleep = true;
  std::thread waker([&] { pool.wake_one(); });
  pool.shut_down();
  waker.join();
}
