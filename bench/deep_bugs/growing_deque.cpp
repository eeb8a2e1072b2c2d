// A work-stealing deque in the style of Chase and Lev doubles its array when one free slot is left.
// A thief reads the array pointer before the top and the bottom, and relies on finding an outgrown
// array emptied. But the free slot is not emptied. If the top has come round to it when the thief
// goes on, a stale task runs twice, and another never runs.
// The bug needs two preemptions. The code uses only atomics, and has no data race.

#include <array>
#include <atomic>

#include "suite.hpp"

namespace {

constexpr int kNoTask = -1;

template <bool Fixed>
class GrowingDeque {
 public:
  ~GrowingDeque() { delete array_.load(); }

  /// Only the owner may push.
  void push(int task) {
    const int bottom = bottom_;
    const int top = top_;
    Array* array = array_;
    if (bottom - top == array->size() - 1) array = grow(array, top, bottom);
    array->at(bottom) = task;
    bottom_ = bottom + 1;
  }

  /// Only the owner may pop.
  int pop() {
    const int bottom = --bottom_;
    int top = top_;
    int task = top <= bottom ? array_.load()->at(bottom).load() : kNoTask;
    if (top < bottom) return task;
    if (top == bottom && !top_.compare_exchange_strong(top, top + 1)) task = kNoTask;
    bottom_ = bottom + 1;
    return task;
  }

  int steal() {
    Array* array = Fixed ? nullptr : array_.load();
    int top = top_;
    if (top >= bottom_) return kNoTask;
    if (Fixed) array = array_;
    const int task = array->at(top);
    return task != kNoTask && top_.compare_exchange_strong(top, top + 1) ? task : kNoTask;
  }

 private:
  static constexpr int kFirstSize = 64;

  /// An array keeps its predecessor alive, because a thief may still read it.
  struct Array {
    Array(int size, Array* older) : tasks(size), previous(older) {}
    ~Array() { delete previous; }
    int size() const { return static_cast<int>(tasks.size()); }
    std::atomic<int>& at(int position) { return tasks[position % size()]; }

    std::vector<std::atomic<int>> tasks;
    Array* previous;
  };

  Array* grow(Array* old, int top, int bottom) {
    auto* larger = new Array(2 * old->size(), old);
    for (int i = top; i < bottom; ++i) larger->at(i) = old->at(i).exchange(kNoTask);
    array_ = larger;
    return larger;
  }

  std::atomic<int> top_ = 0;
  std::atomic<int> bottom_ = 0;
  std::atomic<Array*> array_ = new Array(kFirstSize, nullptr);
};

template <bool Fixed>
void growing_deque() {
  constexpr int kThreads = 3;
  constexpr int kTasks = 260;
  constexpr int kFanOut = 70;
  constexpr int kFanOutOneIn = 150;
  constexpr int kSteals = 45;
  GrowingDeque<Fixed> deque;
  std::array<std::array<std::atomic<int>, 8>, kTasks> results{};
  const auto run = [&](int task) {
    if (task == kNoTask) return false;
    for (std::atomic<int>& result : results.at(task)) ++result;
    return true;
  };
  run_threads(kThreads, [&](int thread) {
    if (thread > 0) {
      for (int i = 0; i < kSteals; ++i) run(deque.steal());
      return;
    }
    for (int next = 0; next < kTasks;) {
      const int end = next + (stressmin::pick(kFanOutOneIn) == 0 ? kFanOut : 1);
      while (next < end && next < kTasks) deque.push(next++);
      while (run(deque.pop())) {
      }
    }
  });
  for (const auto& result : results) STRESS_CHECK(result.back() == 1);
}

}  // namespace

DEEP_BUG(growing_deque)
