// A stress test that was written with no thought of stressmin. It is the README's first example.

#include <atomic>
#include <cassert>
#include <thread>
#include <vector>

std::atomic<long> hits = 0;

void count_hit() { hits.store(hits.load() + 1); }

int main() {
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int call = 0; call < 10'000; ++call) count_hit();
    });
  }
  for (std::thread& thread : threads) thread.join();
  assert(hits == 80'000);
}
