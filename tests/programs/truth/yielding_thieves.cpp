// Idle workers count their tries and yield, so they never repeat a state, and a run in which nobody
// gives way takes millions of steps for each job. The bug is a lost update of the total.
#include <atomic>
#include <cassert>
#include <thread>

std::atomic<int> jobs{0}, finished{0}, total{0};
std::atomic<bool> stop{false};
long tries[2];

bool take() {
  int left = jobs;
  return left > 0 && jobs.compare_exchange_strong(left, left - 1);
}

void work(int id) {
  while (!stop) {
    if (!take()) {
      ++tries[id];
      std::this_thread::yield();
      continue;
    }
#ifdef FIXED
    ++total;
#else
    total = total + 1;  // critical
#endif
    ++finished;
  }
}

int main() {
  std::thread a(work, 0), b(work, 1);
  for (int round = 1; round <= 50; ++round) {
    jobs += 2;
    while (finished < 2 * round) std::this_thread::yield();
  }
  stop = true;
  a.join();
  b.join();
  assert(total == 100);
}
