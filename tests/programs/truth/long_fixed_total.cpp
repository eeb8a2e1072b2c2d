// A lost update among long threads, with a check of a fixed total.
#include <atomic>
#include <cassert>
#include <cstdlib>
#include <thread>
#include <vector>

std::atomic<long> counter;

int main(int argc, char** argv) {
  const long n = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100000;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; i++)
    threads.emplace_back([n] {
      for (long k = 0; k < n; k++) {
#ifdef FIXED
        counter++;
#else
        counter.store(counter.load() + 1);  // critical
#endif
      }
    });
  for (auto& t : threads) t.join();
  assert(counter == 4 * n);
}
