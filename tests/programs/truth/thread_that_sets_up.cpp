// The one fault is the early store of `stop`. Without `init`, the same check fails for another
// reason.
#include <atomic>
#include <cassert>
#include <latch>
#include <thread>

struct Config {
  int value = 1;
} first, second;
std::atomic<Config*> config;
std::latch served(1);

int main() {
  std::thread init([] { config = &first; });
  init.join();
  std::thread stop([] {
#ifdef FIXED
    served.wait();
#endif
    config = nullptr;  // critical
  });
  std::thread reload([] { config = &second; });
  std::thread serve([] {
    assert(config.load() != nullptr);  // critical
    served.count_down();
  });
  reload.join();
  serve.join();
  stop.join();
}
