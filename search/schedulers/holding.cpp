// Brings orderings about: a thread that comes to one location is held there until another has
// passed a second. Any other scheduler makes the remaining choices, and does not see the held
// threads.
//
// The ordering may be impossible, so a hold is given up when nothing else can run, when the others
// wait, or when the engine overrules it. How it is done varies from run to run: with a hundred
// writers, all must be held or one of them closes the atomic region, and in a loop it may be the
// tenth arrival that matters.

#include <algorithm>
#include <array>

#include "search/schedulers/seeded.hpp"
#include "search/schedulers/unheld.hpp"

namespace stressmin {
namespace {

/// How many of the arrivals at a location are held: one in so many.
constexpr auto kOdds = std::to_array<std::uint32_t>({1, 1, 1, 1, 1, 2, 4, 16});

/// How often the second location must be passed. With the last, it is as often as the others can.
constexpr auto kPasses = std::to_array<std::uint32_t>({1, 1, 1, 1, 1, 2, UINT32_MAX, UINT32_MAX});

/// How long the thread that has passed goes on, and how long the one that was held then runs.
constexpr auto kLongestTurnsAfterAHold = std::to_array<std::uint32_t>({1, 1, 4, 16, 64, 1024});

class HoldingScheduler final : public Scheduler {
 public:
  HoldingScheduler(std::unique_ptr<Scheduler> base, const Plan& plan)
      : base_(std::move(base)),
        random_(mix(plan.schedule.seed, plan.schedule.variant)),
        spins_(plan) {
    const Schedule& schedule = plan.schedule;
    rules_.reserve(orderings_of(plan).size());
    for (const Ordering ordering : orderings_of(plan)) {
      rules_.push_back(
          {.ordering = ordering,
           .odds = random_.any_of(kOdds),
           .arrivals_to_skip =
               random_.one_in(3) ? random_.below(schedule.hints.steps_at(ordering.at)) : 0,
           .passes = random_.any_of(kPasses),
           .holds_all = ordering.at != ordering.until && !random_.one_in(3),
           .needs_same_object = random_.one_in(2),
           .longest_turn_of_passer = random_.any_of(kLongestTurnsAfterAHold),
           .longest_turn_of_released = random_.any_of(kLongestTurnsAfterAHold)});
      if (const Occurrence occurrence = schedule.as<strategy::Sampled>()->occurrence;
          occurrence != Occurrence::any)
        keep_to(occurrence, rules_.back(), schedule.hints);
    }
  }

  [[nodiscard]] bool wants_location_ids() const override { return true; }

  void spawned(ThreadIndex thread, ThreadKey key) override {
    unheld_.add_thread();
    base_->spawned(thread, key);
  }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    unheld_.look_at(threads);
    const bool is_held =
        !spins_.is_stuck(point) && hold_if_due(point.thread, threads.pending(point.thread));
    if (!held_.empty() && spins_.is_stuck(point) && (point.waiting || random_.one_in(8)))
      release_any_but(point.thread);
    Point seen = point;
    seen.can_continue &= !is_held;
    const ThreadIndex thread = choose_thread(seen, threads);
    if (!held_.empty()) note_passing(thread, threads);
    return thread;
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    const bool is_idle = !threads.enabled(due);
    release_where([&](const Held& held) { return is_idle || held.thread == due; });
    base_->revoke_granted_steps();
    return base_->accept(due, threads);
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& threads) override {
    return base_->choose(choice, threads);
  }
  std::unique_ptr<Scheduler> long_run_scheduler() override { return base_->long_run_scheduler(); }

 private:
  struct Rule {
    Ordering ordering;
    std::uint32_t odds;
    std::uint32_t arrivals_to_skip;
    std::uint32_t passes;
    bool holds_all;
    bool needs_same_object;
    std::uint32_t longest_turn_of_passer;
    std::uint32_t longest_turn_of_released;
    std::uint32_t arrivals = 0;
    std::uint32_t holding = 0;
    std::uint32_t holds_left = UINT32_MAX;
  };

  struct Held {
    ThreadIndex thread;
    Rule* rule;
    std::uint32_t passes = 0;
  };

  /// A thread that is to take the next few steps, whatever the base would choose.
  struct Turn {
    ThreadIndex thread = kNone;
    std::uint32_t steps = 0;
  };

  static void keep_to(Occurrence occurrence, Rule& rule, const SchedulerHints& hints) {
    rule.odds = rule.passes = 1;
    rule.arrivals_to_skip =
        occurrence == Occurrence::last ? std::max(hints.steps_at(rule.ordering.at), 2U) - 2 : 0;
    if (occurrence == Occurrence::first) rule.holds_left = 1;
  }

  bool hold_if_due(ThreadIndex thread, const Operation& operation) {
    for (Rule& rule : rules_) {
      if (rule.ordering.at != operation.location_id || rule.arrivals++ < rule.arrivals_to_skip ||
          (rule.holding > 0 && !rule.holds_all) || rule.holds_left == 0 ||
          !random_.one_in(rule.odds))
        continue;
      --rule.holds_left;
      ++rule.holding;
      held_.push_back({thread, &rule});
      unheld_.set_held(thread, true);
      return true;
    }
    return false;
  }

  void release_any_but(ThreadIndex running) {
    const ThreadIndex any = random_.any_of(held_).thread;
    release_where([&](const Held& held) { return held.thread != running && held.thread == any; });
  }

  ThreadIndex choose_thread(const Point& point, const Threads& threads) {
    for (Turn* turn : {&passer_, &released_}) {
      if (turn->steps == 0) continue;
      const bool can_run = unheld_.enabled(turn->thread);
      if (can_run && !(spins_.is_stuck(point) && point.thread == turn->thread)) {
        --turn->steps;
        return turn->thread;
      }
      // The favoured thread may be waiting for a lock that the leading one has yet to give up.
      if (turn == &passer_ || can_run) turn->steps = 0;
    }
    if (!point.can_continue && !held_.empty() && unheld_.other(random_.bits()) == kNone) {
      const ThreadIndex thread = random_.any_of(threads.all_enabled());
      release_where([&](const Held& held) { return held.thread == thread; });
      return thread;
    }
    const bool is_plain = !point.gives_way() && !point.spinning && !point.yielded;
    const ThreadIndex thread =
        is_plain && base_->take_granted_step() ? point.thread : base_->next(point, unheld_);
    // An early timeout can fall on a held thread.
    if (!threads.enabled(thread))
      release_where([&](const Held& held) { return held.thread == thread; });
    return thread;
  }

  void note_passing(ThreadIndex thread, const Threads& threads) {
    const Operation& operation = threads.pending(thread);
    if (std::ranges::none_of(rules_, [&](const Rule& rule) {
          return rule.holding > 0 && rule.ordering.until == operation.location_id;
        }))
      return;
    std::uint32_t released = 0;
    release_where([&](Held& held) {
      const Rule& rule = *held.rule;
      const Operation& waiting = threads.pending(held.thread);
      const bool is_elsewhere = rule.needs_same_object && waiting.address != operation.address &&
                                accesses_memory(waiting.kind) == accesses_memory(operation.kind);
      if (rule.ordering.until != operation.location_id || is_elsewhere ||
          ++held.passes < rule.passes)
        return false;
      if (random_.one_in(++released)) {
        passer_ = {thread, random_.below(rule.longest_turn_of_passer)};
        released_ = {held.thread, 1 + random_.below(rule.longest_turn_of_released)};
      }
      return true;
    });
  }

  void release_where(auto is_due) {
    std::erase_if(held_, [&](Held& held) {
      if (!is_due(held)) return false;
      --held.rule->holding;
      unheld_.set_held(held.thread, false);
      return true;
    });
  }

  std::unique_ptr<Scheduler> base_;
  Random random_;
  SpinPolicy spins_;
  std::vector<Rule> rules_;
  std::vector<Held> held_;
  Unheld unheld_;
  Turn passer_;
  Turn released_;
};

}  // namespace

/// Lets `base` choose among the threads that the plan's orderings do not hold back.
std::unique_ptr<Scheduler> with_holding(std::unique_ptr<Scheduler> base, const Plan& plan) {
  if (orderings_of(plan).empty()) return base;
  return std::make_unique<HoldingScheduler>(std::move(base), plan);
}

}  // namespace stressmin
