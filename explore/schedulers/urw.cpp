// The uniform random walk, after Zhao, Wolff, Mathur and Roychoudhury, "Selectively Uniform
// Concurrency Testing". If each thread is chosen in proportion to the steps that it has left, all
// interleavings are equally likely. The selective form counts only the steps at a few spots: it
// draws the thread that is to take the next such step, and makes the others wait at theirs. All
// other steps go by random priorities.
//
// The counts come from an earlier run, and may be wrong. A choice passes over all threads.

#include <algorithm>

#include "explore/schedulers/schedulers.hpp"
#include "explore/schedulers/seeded.hpp"

namespace stressmin {
namespace {

class UrwScheduler final : public RankingScheduler {
 public:
  explicit UrwScheduler(const Plan& plan)
      : RankingScheduler(plan),
        selection_(orderings_of(plan)),
        sieve_(plan.schedule.lore.coarse_sieve) {
    walkers_.reserve(kUsualThreads);
    actors_.reserve(kUsualThreads);
    for (const Tally& tally : plan.schedule.lore.profile) {
      if (!counts(tally.spot)) continue;
      if (walkers_.empty() || walkers_.back().key != tally.thread)
        walkers_.push_back({tally.thread});
      walkers_.back().left += tally.steps;
    }
    expected_ = walkers_.size();
  }

  [[nodiscard]] bool wants_spots() const override { return true; }

  void spawned(ThreadIndex thread, ThreadKey key) override {
    const std::span known = std::span(walkers_).first(expected_);
    auto walker = static_cast<std::size_t>(std::ranges::lower_bound(known, key, {}, &Walker::key) -
                                           known.begin());
    if (walker == expected_ || walkers_[walker].key != key) {
      walker = walkers_.size();
      walkers_.push_back({key});
    }
    walkers_[walker].thread = thread;
    actors_.push_back({walker, random_.bits()});
  }

 private:
  struct Walker {
    ThreadKey key;
    std::uint32_t left = 0;
    ThreadIndex thread = kNone;  // until it is spawned
  };

  struct Actor {
    std::size_t walker;
    std::uint64_t priority;
    bool at_counted_step = false;
  };

  static constexpr std::size_t kNobody = SIZE_MAX;

  [[nodiscard]] bool counts(Spot spot) const {
    if (spot == Spot::none) return false;
    if (selection_.empty()) return !sieve_.lets_through(spot);
    return std::ranges::any_of(
        selection_, [&](Ordering each) { return each.at == spot || each.until == spot; });
  }

  ThreadIndex choose_thread(const Point& point, const Threads& threads) override {
    note_arrival(point.thread, threads);
    if (intended_ == kNobody) intended_ = draw([](const Walker& /*any*/) { return true; });
    ThreadIndex chosen = kNone;
    for (const ThreadIndex thread : threads.all_enabled()) {
      const Actor& actor = actors_[thread];
      if (actor.at_counted_step && actor.walker != intended_) continue;
      if (chosen == kNone || actor.priority > actors_[chosen].priority) chosen = thread;
    }
    if (chosen == kNone) {
      // The intended thread needs one of those that wait for it.
      chosen = walkers_[draw([&](const Walker& walker) {
                 return walker.thread != kNone && threads.enabled(walker.thread);
               })].thread;
    }
    if (std::exchange(actors_[chosen].at_counted_step, false)) {
      --walkers_[actors_[chosen].walker].left;
      intended_ = kNobody;
    }
    return chosen;
  }

  void note_arrival(ThreadIndex thread, const Threads& threads) {
    Actor& actor = actors_[thread];
    std::uint32_t& left = walkers_[actor.walker].left;
    actor.priority = random_.bits();
    actor.at_counted_step = counts(threads.pending(thread).spot);
    if (actor.at_counted_step) left = std::max(left, 1U);
    if (!threads.finished(thread)) return;
    left = 0;
    if (intended_ == actor.walker) intended_ = kNobody;
  }

  /// One of the eligible walkers, in proportion to the steps that they have left.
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

  std::span<const Ordering> selection_;
  const Sieve& sieve_;
  std::vector<Walker> walkers_;  // those of the profile by key, and then any others
  std::size_t expected_ = 0;
  std::vector<Actor> actors_;  // by thread
  std::size_t intended_ = kNobody;
};

}  // namespace

std::unique_ptr<Scheduler> make_urw_scheduler(const Plan& plan) {
  return std::make_unique<UrwScheduler>(plan);
}

}  // namespace stressmin
