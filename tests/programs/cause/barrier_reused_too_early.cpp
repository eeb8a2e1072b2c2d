// A thread enters the next round of a barrier while that is still open for the last.
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

constexpr int kThreads = 3, kRounds = 3;

class Barrier {
  std::mutex mutex;
  std::condition_variable changed;
  int inside = 0;
  bool open = false;

 public:
  void wait() {
    std::unique_lock lock(mutex);
#ifdef FIXED
    changed.wait(lock, [this] { return !open; });
#endif
    if (++inside == kThreads) {
      open = true;
      changed.notify_all();
    }
    changed.wait(lock, [this] { return open; });  // critical
    if (--inside == 0) {
      open = false;  // critical
      changed.notify_all();
    }
  }
} barrier;

std::atomic<int> arrived[kRounds];

int main() {
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int t = 0; t < kThreads; ++t)
    threads.emplace_back([] {
      for (std::atomic<int>& in_this_round : arrived) {
        ++in_this_round;
        barrier.wait();
        assert(in_this_round == kThreads);
      }
    });
  for (auto& thread : threads) thread.join();
}
