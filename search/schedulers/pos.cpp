// Partial order sampling, after Yuan, Yang and Gu, "Partial Order Aware Concurrency Sampling". Each
// pending step gets a random priority, and the highest enabled one is taken. That gives new
// priorities to the steps that it conflicts with, and only to those, so a step that has drawn a low
// one is overtaken by any number of steps that are none of its business.
//
// A choice passes over all enabled threads.

#include <algorithm>

#include "replay/conflict.hpp"
#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

class PosScheduler final : public RankingScheduler {
 public:
  explicit PosScheduler(const Plan& plan) : RankingScheduler(plan) {
    steps_.reserve(kUsualThreads);
  }

  void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) override {
    steps_.push_back({random_.bits()});
  }

 private:
  /// Two steps count as dependent here only if they begin at the same address.
  struct Step {
    std::uint64_t priority = 0;
    std::uint64_t address = 0;
    bool modifies = false;
  };

  Grant choose_thread(const Point& point, const Threads& threads) override {
    const Operation& pending = threads.pending(point.thread);
    steps_[point.thread] = {random_.bits(), pending.address, footprint_of(pending).modifies};
    const std::span<const ThreadIndex> enabled = threads.all_enabled();
    const ThreadIndex chosen =
        std::ranges::max(enabled, {}, [&](ThreadIndex thread) { return steps_[thread].priority; });
    const Step taken = steps_[chosen];
    if (taken.address == 0) return {chosen};
    for (const ThreadIndex thread : enabled) {
      Step& step = steps_[thread];
      if (step.address == taken.address && (step.modifies || taken.modifies))
        step.priority = random_.bits();
    }
    return {chosen};
  }

  void demote(ThreadIndex thread) override { steps_[thread].priority = random_.bits(); }

  std::vector<Step> steps_;  // that the threads are about to take
};

}  // namespace

std::unique_ptr<Scheduler> make_pos_scheduler(const Plan& plan) {
  return std::make_unique<PosScheduler>(plan);
}

}  // namespace stressmin
