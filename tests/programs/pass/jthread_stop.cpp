// Stop tokens end a wait on a condition_variable_any, and run their callbacks.
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <mutex>
#include <thread>

int main() {
  std::mutex mutex;
  std::condition_variable_any never;
  std::atomic<int> callbacks = 0;
  {
    const std::jthread thread([&](const std::stop_token& stop) {
      const std::stop_callback callback(stop, [&] { ++callbacks; });
      std::unique_lock lock(mutex);
      assert(!never.wait(lock, stop, [] { return false; }));
      while (callbacks == 0) std::this_thread::yield();
    });
  }
  assert(callbacks == 1);
}
