// One thread polls under a spin lock that another needs, while a third waits with a long timeout.
#include <atomic>
#include <cassert>
#include <chrono>
#include <future>
#include <mutex>
#include <thread>

namespace {

class SpinLock {
 public:
  void lock() {
    do {
      while (is_held_.load(std::memory_order_relaxed)) std::this_thread::yield();
    } while (is_held_.exchange(true, std::memory_order_acquire));
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

SpinLock spin_lock;
int jobs = 1;

bool is_empty() {
  const std::scoped_lock lock(spin_lock);
  return jobs == 0;
}

}  // namespace

int main() {
  std::future<void> drained = std::async(std::launch::async, [] {
    while (!is_empty()) std::this_thread::yield();
  });
  std::thread worker([] {
    const std::scoped_lock lock(spin_lock);
    --jobs;
  });
  assert(drained.wait_for(std::chrono::seconds(20)) == std::future_status::ready);
  worker.join();
}
