// std::barrier hashes the thread's id, so this also needs ids that do not vary.
#include <barrier>
#include <cassert>
#include <latch>
#include <thread>

int main() {
  int phases = 0;
  int progress[3] = {};
  std::latch start(1);
  std::barrier barrier(3, [&]() noexcept {
    ++phases;
    assert(progress[0] == phases && progress[1] == phases && progress[2] == phases);
  });
  const auto work = [&](int id) {
    start.wait();
    for (int phase = 0; phase < 2; ++phase) {
      ++progress[id];
      barrier.arrive_and_wait();
    }
  };
  std::thread first(work, 0);
  std::thread second(work, 1);
  start.count_down();
  work(2);
  first.join();
  second.join();
  assert(phases == 2);
}
