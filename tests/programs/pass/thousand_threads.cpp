// A thousand threads alive at once.
#include <condition_variable>
#include <mutex>

#include <stressmin/stressmin.hpp>

STRESS_TEST(thousand_threads) {
  constexpr int kThreads = 1000;
  std::mutex mutex;
  std::condition_variable all_here;
  int arrived = 0;
  stressmin::stress(kThreads, 1, [&] {
    std::unique_lock lock(mutex);
    if (++arrived == kThreads) all_here.notify_all();
    all_here.wait(lock, [&] { return arrived == kThreads; });
  });
  STRESS_CHECK(arrived == kThreads);
}
