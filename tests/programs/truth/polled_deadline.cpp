// A correct test: the main thread gives some milliseconds of work ten seconds, and watches the
// clock while it waits. A serial run ends long before that deadline, so it shows nothing about it.
#include <atomic>
#include <cassert>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

int main() {
  constexpr int kThreads = 8;
  constexpr long kCalls = 100'000;
  std::mutex mutex;
  long count = 0;
  std::atomic<int> done = 0;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (long call = 0; call < kCalls; ++call) {
        const std::lock_guard lock(mutex);
        ++count;
      }
      ++done;
    });
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (done < kThreads) {
    assert(std::chrono::steady_clock::now() < deadline);
    std::this_thread::yield();
  }
  assert(count == kThreads * kCalls);
}
