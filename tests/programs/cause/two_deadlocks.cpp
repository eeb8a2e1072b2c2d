// These are two bugs, in different waits.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

std::mutex mutex;
std::condition_variable finished, stopping;
std::atomic<bool> done{false}, stop{false};

void set_flag(std::atomic<bool>& flag, std::condition_variable& condition) {
#ifdef FIXED
  std::lock_guard lock(mutex);
#endif
  flag = true;
  condition.notify_one();
}

int main() {
  std::thread worker([] {
    set_flag(done, finished);
    std::unique_lock lock(mutex, std::defer_lock);
    lock.lock();
    stopping.wait(lock, [] { return stop.load(); });
  });
  {
    std::unique_lock lock(mutex);
    finished.wait(lock, [] { return done.load(); });
  }
  set_flag(stop, stopping);
  worker.join();
}
