#include <atomic>
#include <cassert>
#include <thread>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "cache.hpp"

int main() {
  Cache cache;
  std::atomic<int> computed[10] = {};
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 50; ++i) {
        STRESS_CALL("get", i % 10) {
          cache.get(i % 10, [&](int key) { return ++computed[key]; });
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::atomic<int>& count : computed) assert(count <= 1);
}
