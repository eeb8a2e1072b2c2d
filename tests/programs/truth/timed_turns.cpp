// A correct test: each of four threads gets a turn within two seconds.
#include <atomic>
#include <cassert>
#include <chrono>
#include <thread>
#include <vector>

std::atomic<long> counter;
long turns[4];

int main() {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::seconds(2);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (long& own : turns)
    threads.emplace_back([end, &own] {
      long n = 0;
      for (; Clock::now() < end; n++) counter++;
      own = n;
    });
  for (auto& t : threads) t.join();
  for (long n : turns) assert(n > 0);
}
