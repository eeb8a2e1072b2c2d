// The event's frame returns while the worker is still in set().
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

struct Event {
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> is_set{false};

  void set() {
#ifndef FIXED
    is_set = true;  // critical
#endif
    std::lock_guard lock(mutex);
    is_set = true;
    changed.notify_all();
  }
  void wait() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return is_set.load(); });
  }
};

[[gnu::noinline]] void start_and_wait(std::thread& worker) {
  Event done;
  worker = std::thread([&done] { done.set(); });
  done.wait();
}

int main() {
  std::thread worker;
  start_and_wait(worker);
  worker.join();
}
