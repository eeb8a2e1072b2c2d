// A correct test with four rounds of "work for ten seconds".
#include <atomic>
#include <cassert>
#include <chrono>
#include <mutex>
#include <thread>

static void round_of_work() {
  std::atomic<bool> stop{false};
  std::mutex mutex;
  long total = 0, own[2] = {0, 0};
  auto work = [&](int id) {
    while (!stop.load()) {
      const std::lock_guard lock(mutex);
      ++total;
      ++own[id];
    }
  };
  std::thread a(work, 0), b(work, 1);
  std::this_thread::sleep_for(std::chrono::seconds(10));
  stop = true;
  a.join();
  b.join();
  assert(total == own[0] + own[1]);
}

int main() {
  for (int round = 0; round < 4; ++round) round_of_work();
}
