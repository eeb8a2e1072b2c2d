// The rest of a long run. Mostly the threads take long turns by the default schedule, as on a real
// machine, which costs neither time nor choices. Now and then comes a burst of random switches: at
// ever longer intervals, and where a new phase of the test may begin.

#include <algorithm>

#include "search/schedulers/schedulers.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kSwitchesOfABurst = 2048;
constexpr std::uint32_t kLongestTurnInABurst = 8;  // as a power of two

/// The first so many new phases each get a burst, and then ever fewer do.
constexpr std::uint32_t kPhasesWithABurst = 8;

class BurstScheduler final : public Scheduler {
 public:
  explicit BurstScheduler(std::uint64_t seed) : random_(seed) {}

  void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) override { note_phase(); }

  Grant next(const Point& point, const Threads& threads) override {
    const std::uint64_t step = threads.steps();
    if (step >= next_burst_) {
      if (next_burst_ != 0) begin_burst();
      next_burst_ = step + 1 + random_.bits() % (step / 2);
    }
    if (switches_left_ == 0) {
      const ThreadIndex thread = default_choice(point, threads);
      if (thread != point.thread) note_turn_of(thread, threads);
      return {thread, switches_left_ == 0 ? next_burst_ - step : 0};
    }
    --switches_left_;
    const ThreadIndex other = threads.other(random_.bits());
    return {other == kNone ? point.thread : other, random_.below(longest_turn_)};
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    if (due != threads.running()) note_turn_of(due, threads);
    return true;
  }

 private:
  /// A thread that has slept may be about to stop the others.
  void note_turn_of(ThreadIndex thread, const Threads& threads) {
    const Operation& operation = threads.pending(thread);
    if (operation.kind == EventKind::timeout ||
        (operation.kind == EventKind::wake && operation.address == 0))
      note_phase();
  }

  void note_phase() {
    if (switches_left_ == 0 && random_.below(++phases_) < kPhasesWithABurst) begin_burst();
  }

  void begin_burst() {
    switches_left_ = kSwitchesOfABurst;
    longest_turn_ = 2U << random_.below(kLongestTurnInABurst);
  }

  Random random_;
  std::uint64_t next_burst_ = 0;
  std::uint32_t switches_left_ = 0;
  std::uint32_t longest_turn_ = 0;
  std::uint32_t phases_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_burst_scheduler(std::uint64_t seed) {
  return std::make_unique<BurstScheduler>(seed);
}

}  // namespace stressmin
