#pragma once

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/weak_sampler.hpp"

namespace stressmin {

/// The plan must be that of a sampler.
inline std::span<const Ordering> orderings_of(const Plan& plan) {
  return std::get<strategy::Sampled>(plan.schedule.strategy).orderings;
}

/// Whether a scheduler that samples has reason to leave the running thread. The runs with a low
/// starvation limit take a hint for that. The others wait for a fact, so that no finite loop hides
/// a schedule.
class SpinPolicy {
 public:
  explicit SpinPolicy(const Plan& plan)
      : starvation_limit_(plan.scenario.pacing.starvation_limit) {}

  [[nodiscard]] bool is_stuck(const Point& point) const {
    return point.waiting || (point.spinning && (starvation_limit_ <= Pacing::kShortStarvation ||
                                                (point.yielded && !outlasts_spins())));
  }

  /// Libraries spin for a while before they sleep, and real bugs sit behind that.
  [[nodiscard]] bool outlasts_spins() const { return starvation_limit_ >= Pacing::kLongStarvation; }

 private:
  std::uint64_t starvation_limit_;
};

/// A scheduler that leaves waiters, spurious steps and weak choices to chance.
class SeededScheduler : public Scheduler {
 public:
  explicit SeededScheduler(const Plan& plan)
      : random_(plan.schedule.seed),
        spins_(plan),
        weak_(plan.schedule),
        early_timeouts_(plan.scenario.nondeterminism.early_timeouts) {}

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) final {
    if (choice.kind == OpenChoice::Kind::weak) return weak_.draw(choice);
    return draw_option(choice, random_, kStepsPerSpuriousStep);
  }

  std::unique_ptr<Scheduler> long_run_scheduler() final {
    return make_burst_scheduler(random_.bits());
  }

 protected:
  /// Returns a thread to time out before its deadline, once in `odds` times if the user allows
  /// that, and otherwise kNone.
  ThreadIndex early_timeout(const Threads& threads, std::uint32_t odds) {
    return early_timeouts_ && threads.next_deadline() != kNone && random_.one_in(odds)
               ? threads.next_deadline()
               : kNone;
  }

  /// Room for so many spares a small run from growing its tables thread by thread.
  static constexpr std::size_t kUsualThreads = 8;

  Random random_;
  SpinPolicy spins_;

 private:
  static constexpr std::uint32_t kStepsPerSpuriousStep = 8;

  WeakSampler weak_;
  bool early_timeouts_;
};

/// The papers' schedulers rank threads, and assume that each ends without help. Here one that
/// waits, yields or is overruled by the engine loses its rank.
class RankingScheduler : public SeededScheduler {
 public:
  using SeededScheduler::SeededScheduler;

  ThreadIndex next(const Point& point, const Threads& threads) final {
    if (const ThreadIndex sleeper = early_timeout(threads, 16); sleeper != kNone) return sleeper;
    if (point.waiting || ((spins_.is_stuck(point) || point.yielded) && random_.one_in(2))) {
      demote(point.thread);
      if (const ThreadIndex other = threads.other(random_.bits()); other != kNone) return other;
    }
    return choose_thread(point, threads);
  }

  bool accept(ThreadIndex due, const Threads& threads) final {
    if (due != threads.running() && threads.enabled(threads.running())) demote(threads.running());
    return true;
  }

 protected:
  virtual ThreadIndex choose_thread(const Point& point, const Threads& threads) = 0;
  virtual void demote(ThreadIndex thread) = 0;
};

}  // namespace stressmin
