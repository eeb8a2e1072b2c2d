// Random scheduling. Some bugs need switches a step apart, some need one thread to run far ahead of
// the rest, and some need both in one run. So each run draws its own rate of switching, and half of
// all runs draw a new one for every turn.

#include <array>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

/// The most steps between two switches. Short tests gain nothing from the last few.
constexpr auto kLongestTurns =
    std::to_array<std::uint32_t>({2, 3, 4, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 2048, 8192});

class RandomScheduler final : public SeededScheduler {
 public:
  explicit RandomScheduler(const Plan& plan)
      : SeededScheduler(plan),
        longest_turn_(random_.one_in(2) ? 0 : random_.any_of(kLongestTurns)),
        turn_ends_(draw_turn()) {}

  Grant next(const Point& point, const Threads& threads) override {
    if (point.can_continue && point.choices < turn_ends_ && !(point.yielded && heeds_yield()))
      return {point.thread, turn_ends_ - point.choices - 1};
    const std::uint32_t turn = draw_turn();
    turn_ends_ = point.choices + 1 + turn;
    if (const ThreadIndex sleeper = early_timeout(threads, 4); sleeper != kNone)
      return {sleeper, turn};
    const ThreadIndex other = threads.other(random_.bits());
    return {other == kNone ? point.thread : other, turn};
  }

 private:
  std::uint32_t draw_turn() {
    return random_.below(longest_turn_ != 0 ? longest_turn_ : random_.any_of(kLongestTurns));
  }

  std::uint32_t longest_turn_;  // or 0, if each turn has its own
  std::uint64_t turn_ends_;     // at this choice
};

}  // namespace

std::unique_ptr<Scheduler> make_random_scheduler(const Plan& plan) {
  return std::make_unique<RandomScheduler>(plan);
}

}  // namespace stressmin
