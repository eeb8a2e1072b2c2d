// A correct program that can hang, because of a bug in libstdc++ 12's std::counting_semaphore.
//
// An acquire that loses a race for the permit goes to sleep for as long as the counter keeps the
// value that it saw. If the permit has been taken and given back by then, the counter has that
// value again, the release has come and gone, and the thread sleeps with the permit free.

#include <semaphore>
#include <thread>

#include <stressmin/stressmin.hpp>

int main() {
  std::counting_semaphore<8> semaphore(1);
  std::jthread threads[3];
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 20; ++i) {
        STRESS_CALL("acquire and release") {
          semaphore.acquire();
          semaphore.release();
        }
      }
    });
  }
}
