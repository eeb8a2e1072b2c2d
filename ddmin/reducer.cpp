#include "ddmin/reducer.hpp"

#include <algorithm>
#include <utility>

#include "ddmin/budget.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"
#include "trace/consistency.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kFewestEventsKept = 1 << 15;

std::uint64_t hash_of(std::span<const Choice> choices, std::uint64_t hash) {
  for (const Choice& choice : choices) hash = mix(hash + choice.value, choice.position);
  return hash;
}

std::uint64_t hash_of(const Candidate& candidate) {
  std::uint64_t hash = hash_of(candidate.scenario);
  if (candidate.choices) hash = hash_of(*candidate.choices, hash);
  for (const GuideStep& step : candidate.guide.steps) {
    hash = mix(hash, std::uint64_t{step.lag} << 40 | std::uint64_t{step.thread} << 8 |
                         static_cast<std::uint64_t>(step.kind));
  }
  return hash;
}

}  // namespace

Reducer::Reducer(const Testbed& testbed, TestCase original, const Limits& limits,
                 const ReduceOptions& options)
    : counter_(testbed),
      testbed_(testbed.through(counter_)),
      options_(options),
      best_(std::move(original)),
      original_{.modules = best_.failing.modules,
                .call_stacks = best_.failing.call_stacks,
                .failure = best_.failing.failure,
                .output = best_.failing.output},
      limits_(limits),
      baseline_(find_baseline(testbed_, best_, limits)),
      oracle_(testbed_, best_, baseline_,
              limits_for(baseline_.is_long() ? best_.failing.totals.events : baseline_.steps)),
      threads_come_first_(best_.has_calls() || options.algorithm != Algorithm::full),
      most_preemptions_(options.algorithm == Algorithm::full ? best_.failing.totals.preemptions
                                                             : kUnlimited),
      work_of_a_run_(std::max(baseline_.work, baseline_.steps)),
      steps_of_a_run_(baseline_.steps),
      most_work_(budget::total(best_.has_calls(), work_of_a_run_) + counter_.work()),
      complexity_(complexity_of(best_)),
      calibrated_test_(hash_of(best_.scenario)) {
  limits_ = limits_for(baseline_.is_long() ? best_.failing.totals.events : baseline_.steps);
  baseline_.run = {.totals = baseline_.run.totals};
  note_threads(best_.failing);
  note_threads(best_.passing);
}

/// A candidate that never ends must not cost more than a few that do.
Limits Reducer::limits_for(std::uint64_t steps) const {
  Limits limits = limits_;
  const bool may_stand_still = original_.failure->is_presumed || !baseline_.is_long();
  limits.events =
      steps + std::min(9 * steps, steps / 2 + kMostEventsKept) +
      (may_stand_still ? 3 * std::min<std::uint64_t>(limits.standstill, steps + Limits().standstill)
                       : kShortRun / 4);
  return limits;
}

void Reducer::note_threads(const Run& run) {
  if (run.threads.size() > kMaxLiveThreads) return;
  for (const ThreadRecord& thread : run.threads) {
    if (thread.role == kNone) non_stress_.insert(thread.key);
  }
}

KeptEvents Reducer::kept_events() const {
  return best_.failing.is_whole() && !baseline_.is_long()
             ? KeptEvents()
             : KeptEvents{.spans = {{0, std::max<std::uint64_t>(
                                            kFewestEventsKept, best_.failing.is_whole()
                                                                   ? 2 * best_.failing.events.size()
                                                                   : 0)}}};
}

Plan Reducer::whole_plan(Schedule schedule) const {
  Plan plan{best_.scenario, std::move(schedule), limits_for(baseline_.steps)};
  plan.scenario.pacing = baseline_.pacing;
  plan.kept = kept_events();
  return plan;
}

Plan Reducer::schedule_plan(Schedule schedule, std::uint64_t cut) const {
  Plan plan = whole_plan(std::move(schedule));
  plan.limits.events = std::min(plan.limits.events, cut);
  plan.kept.spans = {{0, kEventsOfAGlance}};
  return plan;
}

void Reducer::begin_pass(std::string_view name, Allowance allowance) {
  calibrate();
  pass_ = name;
  allowance_ = allowance;
  allowed_since_ = work();
}

/// A search gets as many runs as its work buys, and a run becomes cheaper as calls are removed.
void Reducer::calibrate() {
  const std::uint64_t test = hash_of(best_.scenario);
  if (!best_.has_calls() || std::exchange(calibrated_test_, test) == test) return;
  has_checkpoints_.reset();
  Plan serial = whole_plan({strategy::Exact()});
  serial.limits = limits_;
  const Outcome outcome = testbed_.executor.run_for_outcome(std::move(serial));
  testbed_.costs.calibrate(outcome);
  if (outcome.ending == Ending::stopped) return;
  work_of_a_run_ = std::max(outcome.work, complexity_.events);
  if (outcome.ending == Ending::passed)
    steps_of_a_run_ = std::max(outcome.steps, complexity_.events);
}

bool Reducer::has_checkpoints() {
  if (!has_checkpoints_) {
    const std::uint64_t lead = steps_of_a_run_ - steps_of_a_run_ / 4;
    const auto work_after = [&](std::uint64_t steps) {
      Plan plan =
          schedule_plan({.strategy = strategy::Exact(), .lead = {.steps = steps}}, lead + 2);
      return counter_.uncounted()
          .run_batch({.plan = std::move(plan), .goal = Batch::Goal::failure, .count = 1})
          .work;
    };
    has_checkpoints_ = work_after(lead) + kWorkOfABranch / 2 < work_after(0);
  }
  return *has_checkpoints_;
}

bool Reducer::is_spent() const {
  return candidates_ >= options_.candidates || testbed_.time.is_up() ||
         (options_.deadline == Deadline::max() && work() >= most_work_);
}

std::optional<std::size_t> Reducer::try_first(std::size_t count,
                                              const std::function<Candidate(std::size_t)>& make) {
  struct Offer {
    std::size_t index;
    std::uint64_t hash;
  };
  for (std::size_t next = 0; next < count && !must_stop();) {
    std::vector<Offer> offers;
    std::vector<Plan> plans;
    for (; next < count && plans.size() < testbed_.executor.width(); ++next) {
      Candidate candidate = make(next);
      const std::uint64_t hash = hash_of(candidate);
      const Offer offer{next, mix(hash, allowance_.is_thorough ? 1 : 0)};
      if (wrong_tests_.contains(hash_of(candidate.scenario)) || tried_.contains(offer.hash))
        continue;
      offers.push_back(offer);
      plans.push_back(plan_for(std::move(candidate), hash));
    }
    std::vector<Outcome> outcomes = counter_.uncounted().run_all(plans);
    for (std::size_t i = 0; i < offers.size() && !must_stop(); ++i) {
      if (wrong_tests_.contains(hash_of(plans[i].scenario)) ||
          !tried_.insert(offers[i].hash).second)
        continue;
      ++candidates_;
      counter_.charge(outcomes[i]);
      const CandidateResult decision = consider(plans[i], std::move(outcomes[i]));
      found_every_call_needed_ |=
          decision == CandidateResult::wrong_test && !has_allowance() && best_.has_calls();
      // A smaller test that fails with more preemptions is likely to fail with as few, too.
      const bool is_promising = decision == CandidateResult::not_simpler && !threads_come_first_ &&
                                allowance_.is_renewed && complexity_.preemptions <= kFewPreemptions;
      const bool searches =
          is_promising || (decision == CandidateResult::missed && allowance_.is_thorough);
      if (decision == CandidateResult::taken || (searches && search_near(std::move(plans[i]))))
        return offers[i].index;
    }
  }
  return std::nullopt;
}

std::size_t Reducer::first_failing(std::size_t count, const std::function<Plan(std::size_t)>& make,
                                   Run& failing) {
  for (std::size_t next = 0; next < count && !must_stop();) {
    std::vector<Plan> plans;
    while (next + plans.size() < count && plans.size() < testbed_.executor.width())
      plans.push_back(make(next + plans.size()));
    for (Outcome& outcome : counter_.uncounted().run_all(plans)) {
      if (must_stop()) break;
      ++candidates_;
      counter_.charge(outcome);
      if (outcome.ending == Ending::failed && fails_alike(original_, outcome.run)) {
        failing = std::move(outcome.run);
        return next;
      }
      ++next;
    }
  }
  return count;
}

bool Reducer::try_edits(std::span<const Edit> edits) {
  return try_first(edits.size(), [&](std::size_t i) { return apply(best_, edits[i]); }).has_value();
}

void Reducer::remove_items(std::size_t count, const std::function<Candidate(const Items&)>& make,
                           const std::function<void(const Items&)>& taken) {
  const Remover remove = [&](std::span<const Items> offers) {
    const auto index = try_first(offers.size(), [&](std::size_t i) { return make(offers[i]); });
    if (index && taken) taken(offers[*index]);
    return index;
  };
  minimize_items(count, remove, [&] { return must_stop(); });
}

bool Reducer::is_first_try() {
  return tried_
      .insert(hash_of(best_.failing.choices, mix(hash_text(pass_), hash_of(best_.scenario))))
      .second;
}

bool Reducer::try_detour(const std::function<void()>& explore) {
  TestCase start = best_;
  const Complexity before = complexity_;
  const std::size_t steps = progress_.size();
  is_on_detour_ = true;
  explore();
  is_on_detour_ = false;
  progress_.resize(steps);
  const auto size = [](const Complexity& each) {
    return std::pair(each.size_of_test(), each.deviations);
  };
  if (size(complexity_) < size(before)) {
    progress_.push_back({pass_, candidates_, size_of(best_.failing)});
    return true;
  }
  best_ = std::move(start);
  complexity_ = before;
  return false;
}

std::optional<std::uint64_t> Reducer::runs_of_proof() const {
  const bool holds = proof_ && proof_->scenario == hash_of(best_.scenario) &&
                     proof_->preemptions == complexity_.preemptions;
  return holds ? std::optional(proof_->runs) : std::nullopt;
}

Plan Reducer::plan_for(Candidate candidate, std::uint64_t hash) const {
  Schedule schedule{.strategy = strategy::Sampled(), .seed = mix(hash, options_.seed)};
  if (options_.algorithm == Algorithm::full || options_.algorithm == Algorithm::paper) {
    schedule = {strategy::Guided{std::move(candidate.guide), options_.lookahead}};
  }
  if (candidate.choices) schedule = {strategy::Exact{std::move(*candidate.choices)}};
  Plan plan{std::move(candidate.scenario), std::move(schedule), limits_};
  if (!threads_come_first_)
    plan.limits.events =
        std::min(limits_.events, budget::longest_run(complexity_, complexity_.preemptions / 2));
  plan.scenario.pacing = baseline_.pacing;
  plan.kept = kept_events();
  return plan;
}

Reducer::CandidateResult Reducer::check_rules(TestCase& test_case, std::uint64_t offered) {
  const bool is_same_test = hash_of(test_case.scenario) == hash_of(best_.scenario);
  std::vector<ThreadKey> non_stress;
  std::ranges::set_intersection(test_case.scenario.removed_threads, non_stress_,
                                std::back_inserter(non_stress));
  const bool removes_threads = test_case.scenario.removed_threads != best_.scenario.removed_threads;
  // With no passing schedule to go by, nothing shows that such a test is still a fair one.
  const bool is_unfounded = removes_threads && !best_.has_calls() &&
                            !oracle_.schedule_dependent() &&
                            policy_for(original_).rules.needs_passing_schedule;
  if (is_same_test ||
      (!removes_threads && !best_.has_calls() && test_case.scenario.picks.empty())) {
    test_case.passing = best_.passing;
  } else if (is_unfounded || !oracle_.admits(test_case, limits_)) {
    met_wrong_tests_ = true;
    wrong_tests_.insert(offered);
    return CandidateResult::wrong_test;
  }
  const bool lifts = oracle_.lifts(test_case, non_stress, limits_for(baseline_.steps));
  // A run that was stopped has shown nothing.
  return lifts && !testbed_.time.is_up() ? CandidateResult::taken : CandidateResult::missed;
}

Complexity Reducer::complexity_of(const TestCase& test_case) const {
  return test_case.complexity(threads_come_first_);
}

bool Reducer::is_simpler(const TestCase& test_case) const {
  const Complexity complexity = complexity_of(test_case);
  const bool is_far_longer =
      options_.algorithm == Algorithm::full &&
      complexity.size_of_test() == complexity_.size_of_test() &&
      complexity.events > budget::longest_run(complexity_, complexity.preemptions);
  return complexity < complexity_ && complexity.preemptions <= most_preemptions_ && !is_far_longer;
}

Reducer::CandidateResult Reducer::consider(const Plan& plan, Outcome outcome) {
  if (options_.on_progress) options_.on_progress(pass_, size_of(best_.failing));
  if (outcome.ending != Ending::failed || !fails_alike(original_, outcome.run) ||
      (plan.mutates_picks && !outcome.run.is_whole()))
    return CandidateResult::missed;
  TestCase test_case{plan.scenario, std::move(outcome.run)};
  test_case.scenario.keep_picks_of(test_case.failing);
  test_case.scenario.keep_needs_of(test_case.failing);
  // A loop that has outlasted so high a starvation limit is a wait in the later candidates too.
  for (const Poll& poll : outcome.waits) baseline_.pacing.waits.push_back(poll);
  if (!test_case.failing.is_whole() && test_case.failing.totals.events <= kMostEventsKept) {
    if (!threads_come_first_ && !is_simpler(test_case)) return CandidateResult::not_simpler;
    std::optional<Run> whole =
        try_to_replay(testbed_, test_case.scenario, limits_, test_case.failing, {});
    if (!whole) return CandidateResult::missed;
    test_case.failing = std::move(*whole);
    test_case.scenario.keep_picks_of(test_case.failing);
  }
  // Reject early, before the costly oracle. `unreached` is still 0 here, so this complexity is a
  // lower bound.
  if (!is_simpler(test_case)) return CandidateResult::not_simpler;
  if (const CandidateResult decision = check_rules(test_case, hash_of(plan.scenario));
      decision != CandidateResult::taken)
    return decision;
  if (!is_simpler(test_case)) return CandidateResult::not_simpler;
  best_ = std::move(test_case);
  if (allowance_.is_renewed) allowed_since_ = work();
  if (complexity_of(best_).calls < complexity_.calls) found_every_call_needed_ = false;
  note_threads(best_.failing);
  note_threads(best_.passing);
  if (baseline_.is_long()) limits_ = limits_for(best_.failing.totals.events);
  check_invariant(is_consistent(best_.failing),
                  "every index of the best run points into its table");
  complexity_ = complexity_of(best_);
  progress_.push_back({pass_, candidates_, size_of(best_.failing)});
  return CandidateResult::taken;
}

}  // namespace stressmin
