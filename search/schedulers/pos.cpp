// Partial order sampling, after Yuan, Yang and Gu, "Partial Order Aware Concurrency Sampling". Each
// pending step gets a random priority, and the highest enabled one is taken. That gives new
// priorities to the steps that it conflicts with, and only to those, so a step that has drawn a low
// one is overtaken by any number of steps that are none of its business.
//
// Where a run is long and the search knows how often each place is passed, a step at a rare place
// often draws a far lower priority, and so waits far longer.
//
// A choice passes over all enabled threads.

#include <algorithm>

#include "replay/conflict.hpp"
#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

/// Two steps count as dependent here only if they begin at the same address.
Footprint first_byte_of(const Operation& operation) {
  return {operation.address, 1, footprint_of(operation).modifies};
}

class PosScheduler final : public RankingScheduler {
 public:
  explicit PosScheduler(const Plan& plan)
      : RankingScheduler(plan),
        frequencies_(plan.schedule.hints.frequencies),
        heeds_places_(plan.schedule.hints.has_many_choices() && !frequencies_.table.empty()) {
    priorities_.reserve(kUsualThreads);
  }

  void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) override {
    priorities_.push_back(random_.bits());
  }

  [[nodiscard]] bool wants_location_ids() const override { return heeds_places_; }

 private:
  std::uint64_t priority_at(LocationId place) {
    constexpr std::uint32_t kDelaysOfAPlace = 2 * PlaceFrequencies::kOnePass;
    constexpr std::uint32_t kMostHalvings = 10;
    if (!heeds_places_) return random_.bits();
    // An unlock has no place, and to put it off does no more than to put off the next lock.
    if (place == LocationId::none) return UINT64_MAX;
    const std::uint32_t passes = std::max(frequencies_.at(place), PlaceFrequencies::kOnePass);
    const bool is_delayed = random_.below(passes + kDelaysOfAPlace) < kDelaysOfAPlace;
    const std::uint32_t halvings = is_delayed ? random_.below(kMostHalvings) : 0;
    return random_.bits() >> halvings;
  }

  ThreadIndex choose_thread(const Point& point, const Threads& threads) override {
    priorities_[point.thread] = priority_at(threads.pending(point.thread).location_id);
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

  const PlaceFrequencies& frequencies_;
  bool heeds_places_;
  std::vector<std::uint64_t> priorities_;
};

}  // namespace

std::unique_ptr<Scheduler> make_pos_scheduler(const Plan& plan) {
  return std::make_unique<PosScheduler>(plan);
}

}  // namespace stressmin
