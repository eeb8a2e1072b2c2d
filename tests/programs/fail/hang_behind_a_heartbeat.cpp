// fails: livelock
// says: waits on changed
// reduces to: 2 threads, 0 calls, 2 preemptions
// A lost wake-up, while another thread goes on sleeping and waking.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

int main() {
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> ready = false;
  std::atomic<bool> stop = false;
  std::thread heartbeat([&] {
    while (!stop) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  });
  std::thread waiter([&] {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return ready.load(); });  // critical
  });
  {
#ifdef FIXED
    const std::lock_guard lock(mutex);
#endif
    ready = true;  // critical
  }
  changed.notify_one();  // critical
  waiter.join();
  stop = true;
  heartbeat.join();
}
