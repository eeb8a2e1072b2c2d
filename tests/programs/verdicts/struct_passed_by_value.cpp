// The argument is copied between the two writes.
// fails: assertion
// twin: proof

#include <cassert>
#include <mutex>
#include <thread>

struct Range {
  long low, high, step;
};
Range range{0, 0, 1};
std::mutex mutex;

[[gnu::noipa]] void check(Range copy) { assert(copy.low <= copy.high); }

int main() {
  std::thread writer([] {
    const std::lock_guard lock(mutex);
    range.low = 5;
    range.high = 9;
  });
  {
#ifdef FIXED
    const std::lock_guard lock(mutex);
#endif
    check(range);
  }
  writer.join();
}
