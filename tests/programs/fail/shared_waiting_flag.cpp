// fails: deadlock
// reduces to: 2 threads, 0 calls, 2 preemptions
// Two waiters share one "someone is waiting" flag, and the first to leave silences the second.
#include <condition_variable>
#include <mutex>
#include <thread>

class Tokens {
 public:
  void take() {
    std::unique_lock lock(mutex_);
    while (count_ == 0) {
#ifdef FIXED
      ++waiting_;
      available_.wait(lock);
      --waiting_;
#else
      waiting_ = 1;
      available_.wait(lock);  // fails here
      waiting_ = 0;           // critical
#endif
    }
    --count_;
  }

  void give() {
    const std::lock_guard lock(mutex_);
    ++count_;
    if (waiting_ != 0) available_.notify_one();  // critical
  }

 private:
  std::mutex mutex_;
  std::condition_variable available_;
  int count_ = 0;
  int waiting_ = 0;
};

int main() {
  Tokens tokens;
  std::thread takers[3];
  for (std::thread& taker : takers) taker = std::thread([&] { tokens.take(); });
  for (int i = 0; i < 3; ++i) tokens.give();
  for (std::thread& taker : takers) taker.join();
}
