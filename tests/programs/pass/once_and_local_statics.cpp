// A first attempt that throws leaves the work to the next thread.
#include <cassert>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace {

int constructions = 0;
int attempts = 0;
std::once_flag once;

struct Service {
  Service() {
    if (++constructions == 1) throw std::runtime_error("not yet");
  }
  int value = 7;
};

void work() {
  for (;;) {
    try {
      static const Service service;
      std::call_once(once, [] {
        if (++attempts == 1) throw std::runtime_error("not yet");
      });
      assert(service.value == 7);
      return;
    } catch (const std::runtime_error&) {  // try again
    }
  }
}

}  // namespace

int main() {
  std::thread first(work);
  std::thread second(work);
  work();
  first.join();
  second.join();
  assert(constructions == 2 && attempts == 2);
}
