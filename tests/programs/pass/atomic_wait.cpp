// Two threads take turns through atomic::wait, and a binary semaphore hands over the result.
#include <atomic>
#include <cassert>
#include <semaphore>
#include <thread>

int main() {
  std::atomic<int> turn = 0;
  std::binary_semaphore finished(0);
  int plays = 0;
  const auto play = [&](int me) {
    for (int i = 0; i < 3; ++i) {
      turn.wait(1 - me);
      ++plays;
      turn = 1 - me;
      turn.notify_all();
    }
  };
  std::thread thread([&] {
    play(1);
    finished.release();
  });
  play(0);
  finished.acquire();
  assert(plays == 6);
  thread.join();
}
