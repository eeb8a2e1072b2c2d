#pragma once

#include "search/schedulers/redraws.hpp"
#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/weak_sampler.hpp"

namespace stressmin {

/// The plan must be that of a sampler.
inline const strategy::Sampled& sampled_of(const Plan& plan) {
  return std::get<strategy::Sampled>(plan.schedule.strategy);
}

/// A scheduler that leaves waiters, spurious steps and weak choices to chance.
class SeededScheduler : public Scheduler {
 public:
  explicit SeededScheduler(const Plan& plan)
      : random_(plan.schedule.seed),
        weak_(plan.schedule),
        redraws_(plan.schedule),
        early_timeouts_(plan.scenario.nondeterminism.early_timeouts) {}

  std::uint32_t choose(const OpenChoice& choice, const Threads& threads) final {
    if (terms.watcher) terms.watcher->note_open_choice(choice.kind);
    const std::uint32_t drawn = choice.kind == OpenChoice::Kind::weak
                                    ? weak_.draw(choice)
                                    : draw_option(choice, random_, kStepsPerSpuriousStep);
    return redraws_.option_for(choice, threads.steps()).value_or(drawn);
  }

  std::unique_ptr<Scheduler> successor() final { return make_burst_scheduler(random_.bits()); }

 protected:
  /// Returns a thread to time out before its deadline, once in `odds` times if the user allows
  /// that, and otherwise kNone.
  ThreadIndex early_timeout(const Threads& threads, std::uint32_t odds) {
    return early_timeouts_ && threads.next_deadline() != kNone && random_.one_in(odds)
               ? threads.next_deadline()
               : kNone;
  }

  /// With a core for each thread, a yield returns at once. So only some runs heed yields at all.
  bool heeds_yield() { return heeds_yields_ && random_.one_in(2); }

  [[nodiscard]] bool has_early_timeouts() const { return early_timeouts_; }

  /// Room for so many spares a small run from growing its tables thread by thread.
  static constexpr std::size_t kUsualThreads = 8;

  Random random_;

 private:
  static constexpr std::uint32_t kStepsPerSpuriousStep = 8;

  WeakSampler weak_;
  Redraws redraws_;
  bool early_timeouts_;
  bool heeds_yields_ = !random_.one_in(3);
};

/// The papers' schedulers rank threads, and assume that each ends without help. Here one that
/// yields or is passed over may lose its rank.
class RankingScheduler : public SeededScheduler {
 public:
  using SeededScheduler::SeededScheduler;

  Grant next(const Point& point, const Threads& threads) final {
    if (const ThreadIndex sleeper = early_timeout(threads, 16); sleeper != kNone) return {sleeper};
    if (point.yielded && (!point.can_continue || heeds_yield())) {
      demote(point.thread);
      if (const ThreadIndex other = threads.other(random_.bits()); other != kNone) return {other};
    }
    return choose_thread(point, threads);
  }

  bool accept(ThreadIndex due, const Threads& threads) final {
    if (due != threads.running() && threads.enabled(threads.running())) demote(threads.running());
    return true;
  }

 protected:
  virtual Grant choose_thread(const Point& point, const Threads& threads) = 0;
  virtual void demote(ThreadIndex thread) = 0;
};

}  // namespace stressmin
