// Scheduling with at most a given number of preemptions, placed at random. A small test has few
// such schedules, so this meets nearly all of them. The reducer uses it to look for simpler runs.
//
// A simpler run mostly shares some preemptions with the known one. So in half of the runs, each
// preemption may go to one of the known stops instead of a random step.

#include <algorithm>
#include <vector>

#include "replay/exact.hpp"
#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/weak_sampler.hpp"

namespace stressmin {
namespace {

class SparseScheduler final : public Scheduler {
 public:
  SparseScheduler(const Schedule& schedule, const strategy::Sparse& sparse)
      : random_(schedule.seed),
        weak_(schedule),
        odds_(2 * random_.below(4)),
        // Most plain accesses are to memory that no other thread sees, above all at -O0.
        only_synchronizations_(
            schedule.variant % 2 == 0 ||
            (schedule.variant % 4 == 1 && sparse.steps > 4 * sparse.synchronizations)) {
    const std::uint32_t steps = only_synchronizations_ ? sparse.synchronizations : sparse.steps;
    const bool reuses_stops = !sparse.known_stops.empty() && random_.one_in(2);
    for (std::uint32_t left = sparse.preemptions; left > 0; --left) {
      if (reuses_stops && !random_.one_in(3)) {
        const LocationId stop = random_.any_of(sparse.known_stops);
        terms.holds.push_back(
            {{.at = stop, .arrivals_to_skip = random_.below(1 + random_.below(3))},
             {.absence = 0, .absence_while_others_block = 0}});
      } else {
        preemptions_.push_back(random_.below(steps));
      }
    }
    std::ranges::sort(preemptions_, std::greater());
  }

  Grant next(const Point& point, const Threads& threads) override {
    if (preemptions_.empty() ||
        (only_synchronizations_ && !is_synchronization(threads.pending(point.thread).kind)) ||
        steps_++ < preemptions_.back()) {
      if (point.gives_way() || takes_chance(point)) return leave(point, threads);
      return {point.thread, preemptions_.empty() ? kUnlimited : 0};
    }
    preemptions_.pop_back();
    return leave(point, threads);
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    constexpr std::uint32_t kOddsOfASpuriousStep = 4;
    if (choice.kind == OpenChoice::Kind::weak) return weak_.draw(choice);
    return draw_option(choice, random_, kOddsOfASpuriousStep);
  }

  std::unique_ptr<Scheduler> successor() override { return make_exact_scheduler(); }

 private:
  /// A switch at a yield is free.
  bool takes_chance(const Point& point) {
    return odds_ != 0 && point.yielded && random_.one_in(odds_);
  }

  Grant leave(const Point& point, const Threads& threads) {
    const ThreadIndex other = threads.other(random_.bits());
    return {other == kNone ? point.thread : other};
  }

  Random random_;
  WeakSampler weak_;
  std::uint32_t odds_;
  std::vector<std::uint32_t> preemptions_;  // the steps to preempt at, the next one last
  bool only_synchronizations_;
  std::uint32_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Sparse& sparse, const Plan& plan) {
  return std::make_unique<SparseScheduler>(plan.schedule, sparse);
}

}  // namespace stressmin
