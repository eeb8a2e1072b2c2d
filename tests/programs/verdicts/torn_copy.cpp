// A copy of 512 bytes is one step, but can be torn.
// gap: races
// twin: proof

#include <cassert>
#include <mutex>
#include <thread>

struct Record {
  long first, middle[62], last;
};
Record shared, update{1, {}, 1}, seen;
std::mutex mutex;

int main() {
  std::thread writer([] {
    const std::lock_guard lock(mutex);
#ifdef BY_MEMBER
    shared.first = update.first;
    shared.last = update.last;
#else
    shared = update;
#endif
  });
  {
#ifdef FIXED
    const std::lock_guard lock(mutex);
#endif
    seen = shared;
  }
  writer.join();
  assert(seen.first == seen.last);
}
