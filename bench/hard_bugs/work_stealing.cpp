// Chase and Lev's deque, with an owner that reads the top before it has claimed the bottom. Two
// steals in that gap make it take a task that is already gone.

#include <array>
#include <atomic>
#include <optional>

#include "suite.hpp"

namespace {

constexpr int kMostTasks = 64;

template <bool Fixed>
class Deque {
 public:
  void push(int task) {
    const int bottom = bottom_;
    tasks_.at(bottom) = task;
    bottom_ = bottom + 1;
  }

  std::optional<int> pop() {
    const int last = bottom_ - 1;
    int top = Fixed ? 0 : top_.load();
    bottom_ = last;
    if (Fixed) top = top_;
    if (top < last) return tasks_.at(last);
    const bool wins = top == last && top_.compare_exchange_strong(top, top + 1);
    bottom_ = last + 1;
    return wins ? std::optional<int>(tasks_.at(last)) : std::nullopt;
  }

  std::optional<int> steal() {
    int top = top_;
    if (top >= bottom_) return std::nullopt;
    const int task = tasks_.at(top);
    return top_.compare_exchange_strong(top, top + 1) ? std::optional(task) : std::nullopt;
  }

 private:
  std::array<std::atomic<int>, kMostTasks> tasks_{};
  std::atomic<int> top_ = 0;
  std::atomic<int> bottom_ = 0;
};

template <bool Fixed>
void work_stealing(int tasks) {
  Deque<Fixed> deque;
  std::array<std::atomic<int>, kMostTasks> runs{};
  const auto run = [&](std::optional<int> task) {
    if (task) STRESS_CHECK(++runs.at(*task) == 1);
    return task.has_value();
  };
  const auto thief = [&] { run(deque.steal()); };
  const auto owner = [&] {
    for (int task = 0; task < tasks; ++task) deque.push(task);
    while (run(deque.pop())) {
    }
  };
  run_many_and_one(2, thief, owner);
}

}  // namespace

HARD_BUG(work_stealing, 2)   // needs 1
HARD_BUG(work_stealing, 8)   // needs 1
HARD_BUG(work_stealing, 32)  // needs 1
