// A fix is found by trying. Each candidate first has to get past the failing runs that are known,
// which rules out nearly all at the price of one run. Only then is there a search, and a failure
// that this meets joins the known ones.
//
// A search shows something only if it would meet the failure without the change. So its length
// follows from how soon it does.
//
// Single changes are tried first, the cheapest first. If none will do, every line is made seq_cst,
// and then each is weakened as far as it can be.

#include "explain/cause/weak_fix.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "explain/cause/atomic_lines.hpp"
#include "explain/cause/experiment.hpp"
#include "search/weak_failures.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

// Work is counted in steps, of which a second has some tens of millions.

/// The ways of sampling take turns, with about so much work each.
constexpr std::uint64_t kEffortOfATurn = 5;
constexpr std::uint64_t kLeastWorkOfACheck = 6'000'000;
/// The test as it is gets at most so much work to fail so often.
constexpr std::uint64_t kMostWorkOfTheControl = 60'000'000;
constexpr std::uint64_t kFailuresOfTheControl = 4;
/// A check takes as much work as so many failures of the control have.
constexpr std::uint64_t kFailuresWorthACheck = 12;
constexpr std::uint64_t kMostWorkForAFix = 1'200'000'000;

using LineChanges = std::vector<LineChange>;

/// A fence costs more than an order, and seq_cst more than all else.
int cost_of(const LineChange& change) {
  const int strength = change.order == MemoryOrder::seq_cst   ? 4
                       : change.order == MemoryOrder::acq_rel ? 1
                                                              : 0;
  return strength + (change.is_fence ? 2 : 0);
}

class FixFinder {
 public:
  explicit FixFinder(const FixSearch& options)
      : testbed_(options.testbed),
        failing_(options.failing),
        options_(options),
        reduced_(options.plan),
        known_{reduced_} {
    reduced_.scenario.memory = reduced_.limits.memory;
    if (failing_.failure->kind == FailureKind::race) {
      // Only a run with weak memory tells its orders.
      Outcome modelled = testbed_.executor.run(reduced_);
      testbed_.annotator.annotate(modelled.run);
      lines_.learn(modelled.run, true);
      reduced_.limits.weak_races_fail_test = known_.front().limits.weak_races_fail_test = false;
      reduced_.sought_race = known_.front().sought_race = failing_race_of(modelled.run).places();
    } else {
      lines_.learn(failing_, true);
    }
    if (!reduced_.scenario.is_reduced()) return;
    whole_ = reduced_;
    whole_->scenario.removed_threads.clear();
    whole_->scenario.removed_calls.clear();
    whole_->scenario.scripts.clear();
    whole_->scenario.picks.clear();
    whole_->limits.events += 2 * options.steps_of_whole_test;
  }

  void add_to(Cause& cause) {
    if (std::ranges::none_of(lines_.all(), [](const AtomicLine& line) {
          return line.unchanged.from != MemoryOrder::seq_cst;
        }))
      return;
    bool is_frequent = calibrate();
    std::optional<LineChanges> strongest = find_strongest();
    // The whole test may have another bug, which no order can cure.
    if (!strongest && whole_) {
      whole_.reset();
      known_.resize(1);
      is_frequent = calibrate();
      strongest = find_strongest();
    }
    if (!strongest) return;
    LineChanges best = std::move(*strongest);
    if (const std::optional<LineChange> single = find_single()) {
      best = {*single};
    } else {
      weaken(best);
    }
    if (is_spent() || best.empty()) return;
    if (is_frequent) {
      known_.front().strengthenings.clear();
      const Experiment::Verdict verdict =
          Experiment(testbed_, known_.front(), failing_, options_.context)
              .compare({.strengthenings = lines_.strengthenings_for(best)},
                       cause.orderings.front().steps);
      if (verdict.counterexample) return;
      cause.check = verdict.check;
      if (cause.check == Cause::Check::failure_is_gone) cause.comparison = verdict.comparison;
    }
    for (const LineChange& change : best) cause.fix.push_back(lines_.describe(change, failing_));
  }

 private:
  [[nodiscard]] bool is_spent() const { return work_ > kMostWorkForAFix || testbed_.time.is_up(); }

  /// Sets the work of a check. Returns whether the failure comes often enough for one.
  bool calibrate() {
    const std::uint64_t begin = work_;
    std::uint64_t failures = 0;
    while (failures < kFailuresOfTheControl && search({}, begin + kMostWorkOfTheControl))
      ++failures;
    const bool is_frequent = failures == kFailuresOfTheControl;
    work_of_a_check_ = std::max(
        kLeastWorkOfACheck, is_frequent ? kFailuresWorthACheck * (work_ - begin) / failures : 0);
    return is_frequent;
  }

  std::optional<LineChanges> find_strongest() {
    for (std::size_t known_lines = 0; known_lines != lines_.all().size();) {
      known_lines = lines_.all().size();
      LineChanges all;
      for (std::size_t line = 0; line < known_lines; ++line) {
        if (!lines_.stronger_orders(line).empty()) all.push_back({line});
      }
      if (holds(all)) return all;
    }
    return std::nullopt;
  }

  std::optional<LineChange> find_single() {
    LineChanges candidates;
    for (std::size_t line = 0; line < lines_.all().size(); ++line) {
      for (const MemoryOrder order : lines_.stronger_orders(line)) {
        if (lines_.all()[line].has_order_in_source) candidates.push_back({line, order});
      }
      if (lines_.all()[line].unchanged.operation == EventKind::fence) continue;
      for (const MemoryOrder order :
           {MemoryOrder::acquire, MemoryOrder::release, MemoryOrder::acq_rel, MemoryOrder::seq_cst})
        candidates.push_back({line, order, true});
    }
    // An acquire or seq_cst fence is best put off until the stale load, and a release fence until
    // the store that needs it.
    std::ranges::stable_sort(candidates, {}, [&](const LineChange& change) {
      const AtomicLine& line = lines_.all()[change.line];
      const bool is_apt = change.order == MemoryOrder::release
                              ? line.unchanged.operation != EventKind::atomic_load
                              : line.is_suspect;
      return std::tuple(cost_of(change), change.is_fence && !is_apt);
    });
    const auto found =
        std::ranges::find_if(candidates, [&](const LineChange& change) { return holds({change}); });
    return found == candidates.end() ? std::nullopt : std::optional(*found);
  }

  /// All lines are first taken out where they can be, so that a needless one props up no other.
  void weaken(LineChanges& changes) {
    const auto take_if_it_holds = [&](const LineChanges& weaker) {
      if (!holds(weaker)) return false;
      changes = weaker;
      return true;
    };
    // Most lines have nothing to do with the failure, so they go in large groups.
    for (std::size_t group = std::bit_floor(changes.size()); group > 0; group /= 2) {
      for (std::size_t end = changes.size(); end > 0;) {
        const std::size_t begin = end - std::min(end, group);
        LineChanges fewer = changes;
        fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(begin),
                    fewer.begin() + static_cast<std::ptrdiff_t>(end));
        take_if_it_holds(fewer);
        end = begin;
      }
    }
    for (std::size_t at = 0; at < changes.size(); ++at) {
      for (const MemoryOrder order : lines_.stronger_orders(changes[at].line)) {
        LineChanges weaker = changes;
        weaker[at].order = order;
        if (order == MemoryOrder::seq_cst || take_if_it_holds(weaker)) break;
      }
    }
  }

  /// A failure may only have come through a place of a changed line that was not known yet.
  bool holds(const LineChanges& changes) {
    while (!is_spent()) {
      const std::vector<Strengthening> strengthenings = lines_.strengthenings_for(changes);
      for (Plan& plan : known_) {
        plan.strengthenings = strengthenings;
        const Outcome outcome = testbed_.executor.run_for_outcome(plan);
        work_ += outcome.steps + testbed_.costs.overhead_of_a_run();
        if (outcome.ending == Ending::failed && !is_other_bug(outcome)) return false;
      }
      if (!search(strengthenings, work_ + work_of_a_check_)) return !is_spent();
    }
    return false;
  }

  [[nodiscard]] bool is_other_bug(const Outcome& outcome) const {
    return !fails_alike(failing_, outcome.run) &&
           (outcome.run.totals.weak_choices == 0 ||
            std::ranges::any_of(other_bugs_, [&](const Failure& known) {
              return same_failure(known, *outcome.run.failure);
            }));
  }

  /// One wrong order may trip several checks. A failure at another counts unless an interleaving
  /// can show it.
  bool counts(Plan plan, Outcome outcome) {
    if (outcome.ending != Ending::failed || is_other_bug(outcome)) return false;
    if (fails_alike(failing_, outcome.run) ||
        std::ranges::any_of(symptoms_, [&](const Failure& known) {
          return same_failure(known, *outcome.run.failure);
        }))
      return true;
    const bool is_refuted = refute_weak_choices(testbed_, plan, outcome.run).has_value();
    if (!is_refuted) strengthen_model(testbed_, plan, outcome);
    const bool is_weak = !is_refuted && outcome.run.totals.weak_choices > 0;
    (is_weak ? symptoms_ : other_bugs_).push_back(*outcome.run.failure);
    return is_weak;
  }

  /// Returns whether it has met the failure before `work_` has come to `end`.
  bool search(const std::vector<Strengthening>& strengthenings, std::uint64_t end) {
    while (work_ < end && !is_spent()) {
      Batch batch = batch_for(turns_++);
      batch.plan.strengthenings = strengthenings;
      const BatchResult result = testbed_.executor.run_batch(batch);
      work_ += result.steps + result.steps_of_reached +
               (result.runs + 1) * testbed_.costs.overhead_of_a_run();
      if (!result.reached) continue;
      batch.select(*result.reached);
      batch.plan.kept = events_to_keep(result.steps_of_reached);
      Outcome outcome = testbed_.executor.run(batch.plan);
      if (!counts(batch.plan, outcome)) continue;
      testbed_.annotator.annotate(outcome.run);
      lines_.learn(outcome.run, false);
      known_.push_back({batch.plan.scenario, exact_schedule(outcome.run), batch.plan.limits});
      return true;
    }
    return false;
  }

  /// The turns go through the samplers, both tests, and weak choices anywhere or at the suspect
  /// lines.
  [[nodiscard]] Batch batch_for(std::uint64_t turn) const {
    const std::vector<Strategy> samplers = {
        strategy::Sampled{Sampler::random}, sparse_strategy(failing_, 1),
        strategy::Sampled{Sampler::pos}, sparse_strategy(failing_, 3),
        strategy::Sampled{Sampler::random}};
    const bool is_whole = whole_ && turn % 3 == 2;
    Batch batch{.plan = is_whole ? *whole_ : reduced_,
                .goal = Batch::Goal::failure,
                .seed = mix(options_.seed, turn),
                .count = testbed_.costs.affordable_runs(
                    std::max(failing_.totals.events, is_whole ? options_.steps_of_whole_test : 0),
                    kEffortOfATurn),
                .vary_scenario = is_whole};
    batch.plan.schedule = {samplers.at(turn % samplers.size())};
    if (turn % 2 == 0) batch.plan.schedule.hints.weak_places = lines_.suspect_places();
    return batch;
  }

  Testbed testbed_;
  const Run& failing_;
  const FixSearch& options_;
  Plan reduced_;
  std::optional<Plan> whole_;
  std::vector<Plan> known_;  // Each has failed.
  std::vector<Failure> symptoms_;
  std::vector<Failure> other_bugs_;
  AtomicLines lines_;
  std::uint64_t turns_ = 0;
  std::uint64_t work_ = 0;
  std::uint64_t work_of_a_check_ = 0;
};

}  // namespace

void add_weak_fix(const FixSearch& search, Cause& cause) { FixFinder(search).add_to(cause); }

}  // namespace stressmin
