// runs: 300
// Clang calls libatomic for these.
#include <atomic>
#include <cassert>
#include <thread>

struct alignas(16) Pair {
  long value, version;
};
std::atomic<Pair> shared;

int main() {
  std::thread writer([] { shared.store({7, 1}); });
  while (shared.load().version == 0) {
  }
  writer.join();
}
