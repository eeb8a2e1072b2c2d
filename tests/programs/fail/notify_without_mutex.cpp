// fails: deadlock
// reduces to: 1 thread, 0 calls
// cause: notify_all on changed
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

int main() {
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> ready = false;
  std::thread waiters[3];
  for (std::thread& waiter : waiters) {
    waiter = std::thread([&] {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return ready.load(); });  // fails here, critical
    });
  }
  {
#ifdef FIXED
    const std::lock_guard lock(mutex);
#endif
    ready = true;  // critical
  }
  changed.notify_all();  // critical
  for (std::thread& waiter : waiters) waiter.join();
}
