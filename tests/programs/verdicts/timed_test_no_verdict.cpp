// It works for ten seconds, and may drop its last piece of work.
// fails: assertion

#include <atomic>
#include <cassert>
#include <chrono>
#include <thread>

using namespace std::chrono_literals;
std::atomic<bool> stop;
std::atomic<long> started, finished;

void work() {
  while (!stop) {
    ++started;
#ifdef FIXED
    ++finished;
#else
    if (!stop) ++finished;  // the fault: the last piece of work is dropped
#endif
  }
}

int main() {
  std::thread first(work), second(work);
  std::this_thread::sleep_for(10s);
  stop = true;
  first.join();
  second.join();
  assert(started == finished);
}
