// The uniform random walk, after Zhao, Wolff, Mathur and Roychoudhury, "Selectively Uniform
// Concurrency Testing". If each thread is chosen in proportion to the steps that it has left, all
// interleavings are equally likely. The selective form counts only the steps at a few locations: it
// draws the thread that is to take the next such step, and makes the others wait at theirs. All
// other steps go by random priorities.
//
// The counts come from an earlier run, and may be wrong. A choice passes over all threads.

#include <algorithm>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

class UrwScheduler final : public RankingScheduler {
 public:
  explicit UrwScheduler(const Plan& plan)
      : RankingScheduler(plan),
        selection_(sampled_of(plan).places),
        filter_(plan.schedule.hints.coarse_filter) {
    terms.needs_locations = true;
    terms.places.assign(selection_.begin(), selection_.end());
    walkers_.reserve(kUsualThreads);
    threads_.reserve(kUsualThreads);
    for (const LocationCount& count : plan.schedule.hints.profile) {
      if (!counts(count.location_id)) continue;
      if (walkers_.empty() || walkers_.back().key != count.thread)
        walkers_.push_back({count.thread});
      walkers_.back().left += count.steps;
    }
    expected_ = walkers_.size();
  }

  void spawned(ThreadIndex thread, ThreadKey key) override {
    const std::span known = std::span(walkers_).first(expected_);
    auto walker = static_cast<std::size_t>(std::ranges::lower_bound(known, key, {}, &Walker::key) -
                                           known.begin());
    if (walker == expected_ || walkers_[walker].key != key) {
      walker = walkers_.size();
      walkers_.push_back({key});
    }
    walkers_[walker].thread = thread;
    threads_.push_back({walker, random_.bits()});
  }

 private:
  struct Walker {
    ThreadKey key;
    std::uint32_t left = 0;
    ThreadIndex thread = kNone;  // until it is spawned
  };

  struct ThreadState {
    std::size_t walker;
    std::uint64_t priority;
    bool at_counted_step = false;
  };

  static constexpr std::size_t kNobody = SIZE_MAX;

  [[nodiscard]] bool counts(LocationId location_id) const {
    if (location_id == LocationId::none) return false;
    if (selection_.empty()) return !filter_.is_local(location_id);
    return std::ranges::count(selection_, location_id) > 0;
  }

  Grant choose_thread(const Point& point, const Threads& threads) override {
    note_arrival(point.thread, threads);
    if (intended_ == kNobody) intended_ = draw([](const Walker& /*any*/) { return true; });
    ThreadIndex chosen = kNone;
    for (const ThreadIndex thread : threads.all_enabled()) {
      const ThreadState& own = threads_[thread];
      if (own.at_counted_step && own.walker != intended_) continue;
      if (chosen == kNone || own.priority > threads_[chosen].priority) chosen = thread;
    }
    if (chosen == kNone) {
      // The intended thread needs one of those that wait for it.
      chosen = walkers_[draw([&](const Walker& walker) {
                 return walker.thread != kNone && threads.enabled(walker.thread);
               })].thread;
    }
    if (std::exchange(threads_[chosen].at_counted_step, false)) {
      --walkers_[threads_[chosen].walker].left;
      intended_ = kNobody;
    }
    return {chosen};
  }

  void note_arrival(ThreadIndex thread, const Threads& threads) {
    ThreadState& own = threads_[thread];
    std::uint32_t& left = walkers_[own.walker].left;
    own.priority = random_.bits();
    own.at_counted_step = counts(threads.pending(thread).location_id);
    if (own.at_counted_step) left = std::max(left, 1U);
    if (!threads.finished(thread)) return;
    left = 0;
    if (intended_ == own.walker) intended_ = kNobody;
  }

  /// Returns one of the eligible walkers, in proportion to the steps that they have left.
  std::size_t draw(auto is_eligible) {
    std::uint32_t total = 0;
    for (const Walker& walker : walkers_) total += is_eligible(walker) ? walker.left : 0;
    std::uint32_t ticket = random_.below(total);
    for (std::size_t i = 0; i < walkers_.size(); ++i) {
      if (!is_eligible(walkers_[i])) continue;
      if (ticket < walkers_[i].left) return i;
      ticket -= walkers_[i].left;
    }
    return kNobody;
  }

  void demote(ThreadIndex /*thread*/) override { intended_ = kNobody; }

  std::span<const LocationId> selection_;
  const LocalAccessFilter& filter_;
  std::vector<Walker> walkers_;  // those of the profile by key, and then any others
  std::size_t expected_ = 0;
  std::vector<ThreadState> threads_;  // by thread
  std::size_t intended_ = kNobody;
};

}  // namespace

std::unique_ptr<Scheduler> make_urw_scheduler(const Plan& plan) {
  return std::make_unique<UrwScheduler>(plan);
}

}  // namespace stressmin
