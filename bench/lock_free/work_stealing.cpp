// Chase and Lev's deque on a ring. A thief reads its task only after it has claimed it, and the
// owner may have gone round the ring by then.

#include <array>

#include "scripts.hpp"

class Deque {
 public:
  static constexpr int kNone = -1;

  void push(int task) {
    const int bottom = bottom_;
    if (bottom - top_ == kCapacity) return;
    tasks_.at(bottom % kCapacity) = task;
    bottom_ = bottom + 1;
  }

  int pop() {
    const int last = bottom_ - 1;
    bottom_ = last;
    int top = top_;
    if (top < last) return tasks_.at(last % kCapacity);
    const bool wins = top == last && top_.compare_exchange_strong(top, top + 1);
    bottom_ = last + 1;
    return wins ? tasks_.at(last % kCapacity).load() : kNone;
  }

  int steal() {
    int top = top_;
    if (top >= bottom_) return kNone;
    const int early = kFixed ? tasks_.at(top % kCapacity).load() : kNone;
    if (!top_.compare_exchange_strong(top, top + 1)) return kNone;
    return kFixed ? early : tasks_.at(top % kCapacity).load();
  }

 private:
  static constexpr int kCapacity = 2;

  std::array<std::atomic<int>, kCapacity> tasks_{};
  std::atomic<int> top_ = 0;
  std::atomic<int> bottom_ = 0;
};

int main(int argc, char** argv) {
  Deque deque;
  int made = 0;
  std::array<std::atomic<bool>, 64> has_run{};
  const auto run = [&](int task) {
    const bool is_repeated = task != Deque::kNone && has_run.at(task).exchange(true);
    assert(!is_repeated);
  };
  run_scripts(argc, argv, {"upu", "s", "s", "s"}, [&](std::size_t /*thread*/, char letter) {
    if (letter == 'u') {
      STRESS_CALL("push") {
        deque.push(made++);
      }
    } else if (letter == 'p') {
      STRESS_CALL("pop") {
        run(deque.pop());
      }
    } else {
      STRESS_CALL("steal") {
        run(deque.steal());
      }
    }
  });
}
