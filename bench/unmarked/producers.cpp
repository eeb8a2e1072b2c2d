// Producers and consumers around a bounded queue. A consumer reads the first item, and takes it off
// under a lock of its own, so two can get the same one.

#include <array>
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <mutex>

#include "family.hpp"

class Queue {
 public:
  void push(long item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return tail_ - head_ < items_.size(); });
    items_[tail_++ % items_.size()] = item;
    has_item_.notify_one();
  }

  long pop() {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [&] { return head_ < tail_; });
    const long item = items_[head_ % items_.size()];
    if (!kFixed) {
      lock.unlock();
      lock.lock();
      has_item_.wait(lock, [&] { return head_ < tail_; });
    }
    ++head_;
    has_room_.notify_one();
    return item;
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_item_;
  std::array<long, 64> items_{};
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

constexpr int kThreads = 8;

int main(int argc, char** argv) {
  const long calls = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  Queue queue;
  std::atomic<long> sum = 0;
  run_threads(kThreads, [&](int id) {
    long own = 0;
    for (long call = 0; call < calls; ++call) {
      if (id < kThreads / 2) {
        queue.push(call);
      } else {
        own += queue.pop();
      }
    }
    sum += own;
  });
  assert(sum == kThreads / 2 * (calls * (calls - 1) / 2));
}
