// Partial order sampling, after Yuan, Yang and Gu, "Partial Order Aware Concurrency Sampling". Each
// pending step gets a random priority, and the highest enabled one is taken. That gives new
// priorities to the steps that it conflicts with, and only to those, so a step that has drawn a low
// one is overtaken by any number of steps that are none of its business.
//
// A choice passes over all enabled threads.

#include <algorithm>

#include "explore/schedulers/schedulers.hpp"
#include "explore/schedulers/seeded.hpp"
#include "schedule/conflict.hpp"

namespace stressmin {
namespace {

/// Two steps count as dependent here only if they begin at the same address.
Footprint first_byte_of(const Operation& operation) {
  return {operation.address, 1, footprint_of(operation).modifies};
}

class PosScheduler final : public RankingScheduler {
 public:
  explicit PosScheduler(const Plan& plan) : RankingScheduler(plan) {
    priorities_.reserve(kUsualThreads);
  }

  void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) override {
    priorities_.push_back(random_.bits());
  }

 private:
  ThreadIndex choose_thread(const Point& point, const Threads& threads) override {
    priorities_[point.thread] = random_.bits();
    const std::span<const ThreadIndex> enabled = threads.all_enabled();
    const ThreadIndex chosen =
        std::ranges::max(enabled, {}, [&](ThreadIndex thread) { return priorities_[thread]; });
    const Operation& taken = threads.pending(chosen);
    if (taken.address == 0) return chosen;
    for (const ThreadIndex thread : enabled) {
      if (conflict(first_byte_of(threads.pending(thread)), first_byte_of(taken))) {
        priorities_[thread] = random_.bits();
      }
    }
    return chosen;
  }

  void demote(ThreadIndex thread) override { priorities_[thread] = random_.bits(); }

  std::vector<std::uint64_t> priorities_;
};

}  // namespace

std::unique_ptr<Scheduler> make_pos_scheduler(const Plan& plan) {
  return std::make_unique<PosScheduler>(plan);
}

}  // namespace stressmin
