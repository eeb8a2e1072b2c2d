// A Chase-Lev deque whose owner lacks the fence between lowering the bottom and reading the top.
// needs: fence_before seq_cst

#include <array>
#include <stressmin/stressmin.hpp>

#include "orders.hpp"

namespace {

constexpr int kItems = 8;

class Deque {
 public:
  void push(int item) {
    const int bottom = bottom_.load(kRelaxed);
    items_[bottom].store(item, kRelaxed);
    std::atomic_thread_fence(kRelease);
    bottom_.store(bottom + 1, kRelaxed);
  }

  /// These two return 0 if they get nothing.
  int take() {
    const int bottom = bottom_.load(kRelaxed) - 1;
    bottom_.store(bottom, kRelaxed);
    if (kIsFixed) std::atomic_thread_fence(kSeqCst);
    int top = top_.load(kRelaxed);  // fix
    if (top < bottom) return items_[bottom].load(kRelaxed);
    const bool wins =
        top == bottom && top_.compare_exchange_strong(top, top + 1, kSeqCst, kRelaxed);
    bottom_.store(bottom + 1, kRelaxed);
    return wins ? items_[bottom].load(kRelaxed) : 0;
  }

  int steal() {
    int top = top_.load(kAcquire);
    std::atomic_thread_fence(kSeqCst);
    if (top >= bottom_.load(kAcquire)) return 0;
    const int item = items_[top].load(kRelaxed);
    return top_.compare_exchange_strong(top, top + 1, kSeqCst, kRelaxed) ? item : 0;
  }

 private:
  std::atomic<int> top_ = 0;
  std::atomic<int> bottom_ = 0;
  std::array<std::atomic<int>, kItems> items_{};
};

}  // namespace

STRESS_TEST(chase_lev) {
  Deque deque;
  std::array<std::atomic<int>, kItems + 1> uses{};
  const auto use = [&](int item) {
    STRESS_CHECK(item == 0 || uses[item].fetch_add(1, kRelaxed) == 0);
  };
  int pushed = 0;
  const auto own = [&] {
    deque.push(++pushed);
    deque.push(++pushed);
    use(deque.take());
  };
  stressmin::stress(
      {stressmin::role(1, kItems / 2, own), stressmin::role(2, 3, [&] { use(deque.steal()); })});
}
