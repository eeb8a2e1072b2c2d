// A ring with several producers, which counts a slot as filled though an earlier one is not.

#include <array>

#include "scripts.hpp"

class Ring {
 public:
  static constexpr int kEmpty = -1;

  void put(int item) {
    int slot = claimed_;
    do {
      if (slot - taken_ >= kSlots) return;
    } while (!claimed_.compare_exchange_strong(slot, slot + 1));
    slots_.at(slot % kSlots) = item;
    ++filled_;
  }

  int take() {
    const int next = taken_;
    if (next >= filled_ || (kFixed && slots_.at(next % kSlots) == 0)) return kEmpty;
    const int item = slots_.at(next % kSlots).exchange(0);
    taken_ = next + 1;
    return item;
  }

 private:
  static constexpr int kSlots = 8;

  std::array<std::atomic<int>, kSlots> slots_{};
  std::atomic<int> claimed_ = 0;
  std::atomic<int> filled_ = 0;
  std::atomic<int> taken_ = 0;
};

int main(int argc, char** argv) {
  Ring ring;
  run_scripts(argc, argv, {"t", "p", "p", "p", "p"}, [&](std::size_t /*thread*/, char letter) {
    if (letter == 'p') {
      STRESS_CALL("put") {
        ring.put(1);
      }
    } else {
      STRESS_CALL("take") {
        const int item = ring.take();
        assert(item != 0);
      }
    }
  });
}
