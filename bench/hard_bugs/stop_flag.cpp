// A device counts the requests that are inside it, and closes when it has been told to stop and the
// last one has left. A request looks at the flag before it counts itself in.

#include <atomic>
#include <latch>

#include "suite.hpp"

namespace {

template <bool Fixed>
class Device {
 public:
  void serve() {
    if (!Fixed && stopping_) return;
    ++users_;
    if (!Fixed || !stopping_) STRESS_CHECK(is_open_);
    leave();
  }

  void stop() {
    stopping_ = true;
    leave();
    idle_.wait();
    is_open_ = false;
  }

 private:
  void leave() {
    if (--users_ == 0 && !was_idle_.exchange(true)) idle_.count_down();
  }

  std::atomic<int> users_ = 1;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> was_idle_ = false;
  std::atomic<bool> is_open_ = true;
  std::latch idle_{1};
};

template <bool Fixed>
void stop_flag(int requests) {
  Device<Fixed> device;
  run_many_and_one(
      requests, [&] { device.serve(); }, [&] { device.stop(); });
}

}  // namespace

HARD_BUG(stop_flag, 1)    // needs 1
HARD_BUG(stop_flag, 10)   // needs 1
HARD_BUG(stop_flag, 100)  // needs 1
