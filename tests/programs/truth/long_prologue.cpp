// A deadlock of two threads, after millions of steps of ten others.
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

std::mutex left, right;
std::atomic<long> total{0};

void warm_up() {
  std::vector<std::thread> threads;
  threads.reserve(10);
  for (int i = 0; i < 10; ++i) {
    threads.emplace_back([] {
      for (int j = 0; j < 300'000; ++j) {
        std::lock_guard lock(left);
        ++total;
      }
    });
  }
  for (auto& thread : threads) thread.join();
}

void cross(std::mutex* outer, std::mutex* inner) {
  for (int i = 0; i < 100'000; ++i) {
#ifdef FIXED
    std::scoped_lock both(*outer, *inner);
#else
    std::lock_guard a(*outer), b(*inner);  // critical
#endif
    ++total;
  }
}

int main() {
  warm_up();
  std::thread a(cross, &left, &right), b(cross, &right, &left);
  a.join();
  b.join();
}
