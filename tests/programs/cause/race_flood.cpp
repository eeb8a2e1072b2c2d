// One missing ordering makes a race on each of eight members.
#include <atomic>
#include <thread>

#ifdef FIXED
constexpr auto kOrder = std::memory_order_acquire;
#else
constexpr auto kOrder = std::memory_order_relaxed;
#endif

struct Record {
  long a, b, c, d, e, f, g, h;
};

int main() {
  auto* record = new Record{};
  std::atomic<bool> done{false};
  std::thread worker([&done, record] {
    record->a = 1;
    record->b = 2;
    record->c = 3;
    record->d = 4;
    record->e = 5;
    record->f = 6;
    record->g = 7;
    record->h = 8;
    done.store(true, std::memory_order_release);
  });
  while (!done.load(kOrder)) std::this_thread::yield();
  delete record;
  worker.join();
}
