// Random scheduling. Some bugs need switches a step apart, and others need one thread to run far
// ahead of the rest, so each run draws its own rate of switching.

#include <algorithm>
#include <array>
#include <utility>

#include "explore/strategies.hpp"

namespace stressmin {
namespace {

/// The mean number of steps between switches. Short tests gain nothing from the last few.
constexpr auto kTurnLengths =
    std::to_array<std::uint32_t>({2, 2, 3, 4, 6, 8, 8, 12, 16, 24, 32, 64, 128, 256, 1024, 4096});

/// Libraries spin some 10,000 times before they sleep, and real bugs sit behind that. So in a few
/// runs, a few spinners keep the processor for long enough to get there.
constexpr std::uint32_t kRunsPerStubbornRun = 16;
constexpr std::uint32_t kStubbornSpinners = 4;
constexpr std::uint32_t kStubbornSteps = 60'000;

constexpr std::uint32_t kStepsPerSpuriousStep = 8;

class RandomScheduler final : public Scheduler {
 public:
  explicit RandomScheduler(const Plan& plan)
      : random_(plan.schedule.seed),
        turn_length_(kTurnLengths[random_.below(kTurnLengths.size())]),
        stubborn_spinners_(random_.one_in(kRunsPerStubbornRun) ? kStubbornSpinners : 0),
        early_timeouts_(plan.scenario.liberties.early_timeouts) {}

  ThreadIndex next(const Point& point, const Threads& threads) override {
    if (point.can_continue && !leaves(point)) return point.thread;
    stubborn_steps_ = 0;
    if (early_timeouts_ && threads.next_deadline() != kNone && random_.one_in(4)) {
      return threads.next_deadline();
    }
    const ThreadIndex other = threads.other(random_.bits());
    return other == kNone ? point.thread : other;
  }

  ThreadIndex choose_waiter(std::span<const ThreadIndex> waiters) override {
    return waiters[random_.below(static_cast<std::uint32_t>(waiters.size()))];
  }

  bool choose_spurious() override { return random_.one_in(kStepsPerSpuriousStep); }

 private:
  bool leaves(const Point& point) {
    // The spin has run out, and the slow path that follows is what the patience was for.
    if (!point.spinning && std::exchange(stubborn_steps_, 0) > 0) turn_length_ = kTurnLengths[random_.below(4)];
    if (!point.spinning && !point.yielded) return random_.one_in(turn_length_);
    // Even a yield need not switch: with a core for each thread, it returns at once.
    if (!point.spinning) return random_.one_in(std::min(turn_length_, 4U));
    if (stubborn_steps_ == 0 && stubborn_spinners_ > 0 && random_.one_in(2)) {
      --stubborn_spinners_;
      stubborn_steps_ = kStubbornSteps;
    }
    return stubborn_steps_ > 0 ? --stubborn_steps_ == 0 : random_.one_in(2);
  }

  Random random_;
  std::uint32_t turn_length_;
  std::uint32_t stubborn_spinners_;
  std::uint32_t stubborn_steps_ = 0;
  bool early_timeouts_;
};

}  // namespace

std::unique_ptr<Scheduler> make_random_scheduler(const Plan& plan) {
  return std::make_unique<RandomScheduler>(plan);
}

}  // namespace stressmin
