// A correct program that can hang, because of a bug in libstdc++ 12's std::counting_semaphore.
//
// An acquire reads the counter, sees 1, and then loses the race for the permit. After a short spin
// it sleeps for as long as the counter is 1, the value that it first saw. If the winner has
// released by then, the counter is 1 again, and the thread sleeps with the permit free. Smallest
// failure: 2 threads, 2 calls.

#include <semaphore>
#include <thread>

#include <stressmin/stressmin.hpp>

int main() {
  std::counting_semaphore<8> semaphore(1);
  std::jthread threads[3];
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 20; ++i) {
        STRESS_CALL("acquire_release") {
          semaphore.acquire();
          semaphore.release();
        }
      }
    });
  }
}
