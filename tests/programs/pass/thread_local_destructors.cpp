// Each thread has fresh thread-locals, whose destructors take a lock.
#include <cassert>
#include <mutex>
#include <thread>
#include <vector>

namespace {

std::mutex mutex;
std::size_t flushed = 0;

struct Buffer {
  std::vector<int> items;
  ~Buffer() {
    const std::lock_guard lock(mutex);
    flushed += items.size();
  }
};

thread_local Buffer buffer;

void work() {
  assert(buffer.items.empty());
  buffer.items.assign(2, 0);
}

const struct Audit {
  ~Audit() { assert(flushed == 10); }  // the main thread's go before any static
} audit;

}  // namespace

int main() {
  work();
  for (int round = 0; round < 2; ++round) {
    std::thread first(work);
    std::thread second(work);
    first.join();
    second.join();
  }
}
