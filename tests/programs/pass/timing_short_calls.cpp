// runs: 100
// A test that looks at the clock now and then, and demands that a short call is quick. Time leaps
// while its threads are busy, and a leap that falls into such a call is no fault of the code.
#include <cassert>
#include <chrono>
#include <mutex>
#include <thread>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

std::mutex mutex;
int total = 0;

void add(int times) {
  for (int i = 0; i < times; ++i) {
    const std::lock_guard lock(mutex);
    ++total;
  }
}

}  // namespace

int main() {
  for (int phase = 0; phase < 40; ++phase) {
    const auto start = Clock::now();
    std::thread busy([] { add(300); });
    std::thread late([] {
      std::this_thread::sleep_for(100ms);
      add(300);
    });
    add(300);
    busy.join();
    late.join();
    const auto before = Clock::now();
    add(2);
    assert(Clock::now() - before <= 25ms);
    assert(before - start >= 100ms);
  }
}
