// fails: deadlock
// reduces to: 1 thread, 0 calls
// A static object starts its worker before main, and notifies it without the mutex after.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

static class Background {
 public:
  ~Background() {
    {
#ifdef FIXED
      const std::lock_guard lock(mutex_);
#endif
      stopping_ = true;  // critical
    }
    changed_.notify_one();  // critical
    worker_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> stopping_ = false;
  std::thread worker_{[this] {
    std::unique_lock lock(mutex_);
    while (!stopping_) changed_.wait(lock);  // fails here, critical
  }};
} background;

int main() {}
