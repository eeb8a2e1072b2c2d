// A rare path forgets to undo a count, and only the end of the test shows it.
#include <atomic>
#include <cassert>
#include <thread>

std::atomic<int> jobs{0}, idle{0};
std::atomic<bool> stop{false};
int retries = 0;

void serve() {
  while (!stop) {
    if (jobs > 0) {  // critical
      --jobs;
      continue;
    }
    ++idle;
    if (jobs > 0) {  // critical
#ifdef FIXED
      --idle;
#endif
      ++retries;
      continue;
    }
    std::this_thread::yield();
    --idle;
  }
}

int main() {
  std::thread worker(serve);
  for (int round = 0; round < 20; ++round) {
    ++jobs;  // critical
    while (jobs > 0) std::this_thread::yield();
  }
  stop = true;
  worker.join();
  assert(idle == 0);
}
