// PCT, after Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized Scheduler with
// Probabilistic Guarantees of Finding Bugs". Threads get random priorities, and the
// highest enabled one runs. At d - 1 random steps, the running thread drops below all others. A bug
// that needs d orderings is then met with a chance of 1 in n * k^(d-1), for n threads and k steps.
//
// Each run draws its own d, and k comes from an earlier run.

#include <algorithm>
#include <array>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/seeded.hpp"

namespace stressmin {
namespace {

constexpr auto kChanges = std::to_array<std::uint32_t>({0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 7});

/// The first runs know nothing of the test, and assume so many choices.
constexpr std::uint32_t kGuessedChoices = 100;

class PctScheduler final : public RankingScheduler {
 public:
  explicit PctScheduler(const Plan& plan)
      : RankingScheduler(plan), changes_(random_.any_of(kChanges)) {
    const std::uint32_t choices = plan.schedule.hints.choices;
    for (std::uint32_t& step : changes_)
      step = random_.below(choices == 0 ? kGuessedChoices : choices);
    ranking_.reserve(kUsualThreads);
    std::ranges::sort(changes_, std::greater());
  }

  void spawned(ThreadIndex thread, ThreadKey /*key*/) override {
    const Ranked entry{random_.bits() | kUndemoted, thread};
    ranking_.insert(std::ranges::upper_bound(ranking_, entry.priority, {}, &Ranked::priority),
                    entry);
  }

 private:
  static constexpr std::uint64_t kUndemoted = std::uint64_t{1} << 63;

  struct Ranked {
    std::uint64_t priority;
    ThreadIndex thread;
  };

  Grant choose_thread(const Point& point, const Threads& threads) override {
    if (threads.finished(point.thread)) ranking_.erase(find(point.thread));
    for (; !changes_.empty() && changes_.back() <= point.choices; changes_.pop_back()) {
      if (!threads.finished(point.thread)) move_to_bottom(point.thread);
    }
    const auto highest = std::find_if(ranking_.rbegin(), ranking_.rend(), [&](const Ranked& entry) {
      return threads.enabled(entry.thread);
    });
    const std::uint64_t next_change = changes_.empty() ? kUnlimited : changes_.back();
    Grant grant(highest->thread, has_early_timeouts() ? 0 : next_change - point.choices - 1);
    grant.ends_at_opening = highest != ranking_.rbegin();
    return grant;
  }

  void demote(ThreadIndex thread) override { move_to_bottom(thread); }

  void move_to_bottom(ThreadIndex thread) {
    const auto entry = find(thread);
    entry->priority = 0;
    std::rotate(ranking_.begin(), entry, entry + 1);
  }

  std::vector<Ranked>::iterator find(ThreadIndex thread) {
    return std::ranges::find(ranking_.rbegin(), ranking_.rend(), thread, &Ranked::thread).base() -
           1;
  }

  std::vector<std::uint32_t> changes_;  // the steps, the next one last
  std::vector<Ranked> ranking_;         // the highest last
};

}  // namespace

std::unique_ptr<Scheduler> make_pct_scheduler(const Plan& plan) {
  return std::make_unique<PctScheduler>(plan);
}

}  // namespace stressmin
