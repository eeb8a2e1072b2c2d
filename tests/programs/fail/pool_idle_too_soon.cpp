// fails: assertion
// reduces to: 1 thread
// It takes two calls, or one call and a second preemption if the first failure had that many.
// wait_idle returns while a task is off the queue but not yet counted as running.
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

#include <stressmin/stressmin.hpp>

class Pool {
 public:
  explicit Pool(int size) {
    for (int i = 0; i < size; ++i) workers_.emplace_back([this] { work(); });
  }

  ~Pool() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  void submit(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push(std::move(task));
    changed_.notify_all();
  }

  void wait_idle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return tasks_.empty() && running_ == 0; });  // critical
  }

 private:
  void work() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
      if (tasks_.empty()) return;
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop();  // critical
#ifdef FIXED
      ++running_;
      lock.unlock();
#else
      lock.unlock();
      ++running_;  // critical
#endif
      task();
      lock.lock();
      --running_;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::queue<std::function<void()>> tasks_;
  std::atomic<int> running_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

int main() {
  std::atomic<int> done = 0;
  int submitted = 0;
  Pool pool(3);
  for (int i = 0; i < 5; ++i) {
    STRESS_CALL("submit") {
      pool.submit([&] { ++done; });
      ++submitted;
    }
  }
  pool.wait_idle();
  assert(done == submitted);  // fails here
}
