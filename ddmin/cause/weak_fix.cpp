// A fix is found by trying. Each candidate first has to get past the failing runs that are known,
// which rules out nearly all at the price of one run. Only then is there a search, and a failure
// that this meets joins the known ones.
//
// Single changes are tried first, the cheapest first. If none will do, every line is made seq_cst,
// and then each is weakened as far as it can be.

#include "ddmin/cause/weak_fix.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "ddmin/cause/atomic_lines.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// Each way of sampling gets about a fiftieth of a second.
constexpr std::uint64_t kEffortOfAFix = 20;
constexpr std::uint32_t kLooksAtOtherBugs = 4;
/// The search for a fix gives up after so many searches, or so many steps in replays.
constexpr std::uint32_t kMostSearchesForAFix = 64;
constexpr std::uint64_t kMostStepsOfReplays = 200'000'000;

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
  FixFinder(Executor& executor, const TestCase& test_case, const Limits& limits,
            const FixSearchOptions& options)
      : executor_(executor),
        failing_(test_case.failing),
        options_(options),
        reduced_{test_case.scenario, exact_schedule(failing_), limits},
        known_{reduced_} {
    lines_.learn(failing_);
    reduced_.scenario.memory = limits.memory;
    if (!test_case.scenario.is_reduced()) return;
    whole_ = reduced_;
    whole_->scenario.removed_threads.clear();
    whole_->scenario.removed_calls.clear();
    whole_->scenario.scripts.clear();
    whole_->scenario.picks.clear();
    whole_->limits.events += 2 * options.steps_of_whole_test;
  }

  std::optional<WeakFix> find() {
    std::optional<LineChanges> strongest = find_strongest();
    // The whole test may have another bug, which no order can cure.
    if (!strongest && whole_) {
      whole_.reset();
      known_.resize(1);
      strongest = find_strongest();
    }
    if (!strongest) return std::nullopt;
    std::uint64_t runs = runs_;
    LineChanges best = std::move(*strongest);
    if (const std::optional<LineChange> single = find_single()) {
      best = {*single};
      runs = runs_;
    } else {
      weaken(best, runs);
    }
    if (is_spent() || best.empty()) return std::nullopt;
    WeakFix fix{.runs = runs};
    for (const LineChange& change : best) fix.changes.push_back(lines_.describe(change));
    return fix;
  }

 private:
  [[nodiscard]] bool is_spent() const {
    return searches_ > kMostSearchesForAFix || replayed_steps_ > kMostStepsOfReplays ||
           executor_.is_out_of_time();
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
      for (const MemoryOrder order : lines_.stronger_orders(line))
        candidates.push_back({line, order});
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
  void weaken(LineChanges& changes, std::uint64_t& runs) {
    const auto take_if_it_holds = [&](const LineChanges& weaker) {
      if (!holds(weaker)) return false;
      changes = weaker;
      runs = runs_;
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
        const Outcome outcome = executor_.run_for_outcome(plan);
        replayed_steps_ += outcome.steps + executor_.overhead_of_a_run();
        if (is_the_failure(outcome)) return false;
      }
      if (!search(strengthenings)) return !is_spent();
    }
    return false;
  }

  [[nodiscard]] bool is_the_failure(const Outcome& outcome) const {
    return outcome.ending == Ending::failed && fails_alike(failing_, outcome.run);
  }

  /// Returns whether it has met the failure.
  bool search(const std::vector<Strengthening>& strengthenings) {
    ++searches_;
    runs_ = 0;
    const std::uint64_t steps = failing_.totals.events;
    std::vector<Strategy> samplers = {strategy::Sampled{Sampler::random},
                                      strategy::Sampled{Sampler::pos}};
    std::vector<Strategy> near = {sparse_strategy(failing_, 1), sparse_strategy(failing_, 3)};
    near.insert(near.end(), samplers.begin(), samplers.end());
    const auto fails = [&](Plan plan, const Strategy& strategy, bool is_whole) {
      plan.schedule = {strategy};
      plan.strengthenings = strengthenings;
      return search(
          {.plan = std::move(plan),
           .goal = Batch::Goal::failure,
           .seed = mix(options_.seed, searches_),
           .count = executor_.affordable_runs(
               is_whole ? std::max(steps, options_.steps_of_whole_test) : steps, kEffortOfAFix),
           .vary_scenario = is_whole});
    };
    return std::ranges::any_of(
               near, [&](const Strategy& each) { return fails(reduced_, each, false); }) ||
           (whole_ && std::ranges::any_of(samplers, [&](const Strategy& each) {
              return fails(*whole_, each, true);
            }));
  }

  bool search(Batch batch) {
    for (std::uint32_t looks = 0; looks < kLooksAtOtherBugs && batch.count > 0; ++looks) {
      const BatchResult result = executor_.run_batch(batch);
      runs_ += result.runs;
      if (!result.reached) break;
      batch.select(*result.reached);
      batch.plan.windows = windows_for(result.steps_of_reached);
      Outcome outcome = executor_.run(batch.plan);
      if (is_the_failure(outcome)) {
        executor_.annotate(outcome.run);
        lines_.learn(outcome.run);
        known_.push_back({batch.plan.scenario, exact_schedule(outcome.run), batch.plan.limits});
        return true;
      }
      batch = batch.part(*result.reached + 1, batch.first + batch.count);
    }
    return false;
  }

  Executor& executor_;
  const Run& failing_;
  const FixSearchOptions& options_;
  Plan reduced_;
  std::optional<Plan> whole_;
  std::vector<Plan> known_;  // Each has failed.
  AtomicLines lines_;
  std::uint32_t searches_ = 0;
  std::uint64_t replayed_steps_ = 0;
  std::uint64_t runs_ = 0;  // of the last search
};

}  // namespace

std::optional<WeakFix> find_weak_fix(Executor& executor, const TestCase& test_case,
                                     const Limits& limits, const FixSearchOptions& options) {
  return FixFinder(executor, test_case, limits, options).find();
}

}  // namespace stressmin
