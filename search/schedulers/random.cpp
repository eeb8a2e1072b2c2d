// Random scheduling. Some bugs need switches a step apart, some need one thread to run far ahead of
// the rest, and some need both in one run. So each run draws its own rate of switching, and half of
// all runs draw a new one for every turn.

#include <algorithm>
#include <array>
#include <utility>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

/// The most steps between two switches. Short tests gain nothing from the last few.
constexpr auto kLongestTurns =
    std::to_array<std::uint32_t>({2, 3, 4, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 2048, 8192});

/// The most steps that a thread goes on for once it is seen to spin.
constexpr auto kLongestSpins = std::to_array<std::uint32_t>({2, 4, 16, 64});

/// In a run that outlasts spins, so many spinners keep the processor for their whole turn.
constexpr std::uint32_t kUninterruptedSpinners = 4;

class RandomScheduler final : public SeededScheduler {
 public:
  explicit RandomScheduler(const Plan& plan)
      : SeededScheduler(plan),
        longest_turn_(random_.one_in(2) ? 0 : random_.any_of(kLongestTurns)),
        longest_spin_(random_.any_of(kLongestSpins)),
        uninterrupted_spinners_(spins_.outlasts_spins() ? kUninterruptedSpinners : 0),
        // With a core for each thread, a yield returns at once.
        heeds_yields_(random_.one_in(2)) {
    begin_turn();
  }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    if (point.spinning != was_spinning_) [[unlikely]] {
      adjust_for_spin(point);
    }
    const bool gives_way =
        point.waiting || (point.yielded && heeds_yields_ && !lets_it_spin_ && random_.one_in(2));
    if (point.can_continue && !gives_way && take_granted_step()) return point.thread;
    begin_turn();
    if (const ThreadIndex sleeper = early_timeout(threads, 4); sleeper != kNone) return sleeper;
    const ThreadIndex other = threads.other(random_.bits());
    return other == kNone ? point.thread : other;
  }

 private:
  void begin_turn() {
    granted_steps_ =
        random_.below(longest_turn_ != 0 ? longest_turn_ : random_.any_of(kLongestTurns));
    was_spinning_ = lets_it_spin_ = false;
  }

  void adjust_for_spin(const Point& point) {
    was_spinning_ = point.spinning;
    if (!point.spinning) {
      // The spin has run out, and the thread was left alone in order to reach the slow path that
      // follows.
      if (std::exchange(lets_it_spin_, false))
        granted_steps_ = random_.below(random_.any_of(kLongestSpins));
    } else if (uninterrupted_spinners_ > 0 && random_.one_in(2)) {
      --uninterrupted_spinners_;
      lets_it_spin_ = true;
      granted_steps_ = Pacing::kLongStarvation;
    } else if (spins_.is_stuck(point)) {
      granted_steps_ = std::min(granted_steps_, random_.below(longest_spin_));
    }
  }

  std::uint32_t longest_turn_;  // or 0, if each turn has its own
  std::uint32_t longest_spin_;
  std::uint32_t uninterrupted_spinners_;
  bool heeds_yields_;
  bool was_spinning_ = false;
  bool lets_it_spin_ = false;
};

}  // namespace

std::unique_ptr<Scheduler> make_random_scheduler(const Plan& plan) {
  return std::make_unique<RandomScheduler>(plan);
}

}  // namespace stressmin
