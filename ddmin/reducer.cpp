#include "ddmin/reducer.hpp"

#include <algorithm>
#include <utility>

#include "os/error.hpp"
#include "replay/divergence.hpp"
#include "trace/consistency.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// When this many removals in a row only make the test wrong, it counts on all of its calls, and
/// trying each of thousands would take minutes. Bisection is down to single calls well before.
constexpr std::uint32_t kMostWrongInARow = 48;
constexpr std::uint64_t kFewCalls = 256;

constexpr std::uint32_t kLongLookahead = 1000;

/// How many failing runs of one batch are looked at.
constexpr std::uint32_t kLooksPerBatch = 4;

/// Without a time limit, minimizing ends after this much work, and that of so many whole runs. The
/// first is about a minute, for the many candidates of a test with calls.
constexpr std::uint64_t kWorkWithCalls = 6'000'000'000;
constexpr std::uint64_t kWorkWithoutCalls = 600'000'000;
constexpr std::uint64_t kWholeRunsOfWork = 20;

constexpr std::uint64_t kEventsOfAnExpensiveRun = 1 << 12;
constexpr std::uint64_t kFewestEventsKept = 1 << 15;

std::uint64_t hash_of(const Candidate& candidate) {
  std::uint64_t hash = hash_of(candidate.scenario);
  if (candidate.choices) {
    for (const Choice& choice : *candidate.choices)
      hash = mix(hash + choice.value, choice.position);
  }
  for (const GuideStep& step : candidate.guide.steps) {
    hash = mix(hash, std::uint64_t{step.lag} << 40 | std::uint64_t{step.thread} << 8 |
                         static_cast<std::uint64_t>(step.kind));
  }
  return hash;
}

/// Tells the searches of one test apart. The result also seeds them, so to change one of the salts
/// changes what every seed of the user's gives.
std::uint64_t hash_of_strategy(const Batch& batch) {
  enum Salt : std::uint8_t { kSparse = 1, kGuided = 3, kOther = 4, kHold = 11, kMutated = 12 };
  const Schedule& schedule = batch.plan.schedule;
  if (const auto* sparse = schedule.as<strategy::Sparse>())
    return mix(kSparse, sparse->preemptions);
  if (const auto* guided = schedule.as<strategy::Guided>()) return mix(kGuided, guided->detours);
  if (const auto* hold = schedule.as<strategy::Hold>())
    return mix(mix(kHold, hold->count) + batch.first, batch.seed);
  if (schedule.as<strategy::Mutated>() != nullptr) return mix(kMutated, batch.seed);
  return mix(kOther, 0);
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
      most_work_((best_.has_calls() ? kWorkWithCalls : kWorkWithoutCalls) +
                 kWholeRunsOfWork * baseline_.steps + counter_.work()),
      complexity_(best_.complexity()),
      calibrated_test_(hash_of(best_.scenario)) {
  limits_ = limits_for(baseline_.is_long() ? best_.failing.totals.events : baseline_.steps);
  baseline_.run = {.totals = baseline_.run.totals};
  note_threads(best_.failing);
  note_threads(best_.passing);
}

/// A candidate that never ends must not cost more than a few that do.
Limits Reducer::limits_for(std::uint64_t steps) const {
  Limits limits = limits_;
  const bool stalls = original_.failure->is_presumed || !baseline_.is_long();
  limits.events =
      steps + std::min(9 * steps, steps / 2 + kMostEventsKept) +
      (stalls ? 3 * std::min<std::uint64_t>(limits.stall, steps + Limits().stall) : kShortRun / 4);
  return limits;
}

void Reducer::note_threads(const Run& run) {
  if (run.threads.size() > kMaxLiveThreads) return;
  for (const ThreadRecord& thread : run.threads) {
    if (thread.role == kNone) non_stress_.insert(thread.key);
  }
}

bool Reducer::is_expensive() const {
  const Run& run = best_.failing;
  return !run.is_whole() || (!best_.has_calls() && run.totals.events > kEventsOfAnExpensiveRun);
}

void Reducer::record_more_events(bool for_a_report) {
  const Run& run = best_.failing;
  if (run.is_whole() || keeps_all_that_matters_ ||
      (!for_a_report && run.gaps.back().before < run.events.size()))
    return;
  keeps_all_that_matters_ = true;
  if (std::optional<Run> again =
          try_to_replay(testbed_, best_.scenario, limits_, run,
                        events_to_keep(run.totals.events, run.interruptions)))
    best_.failing = std::move(*again);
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

void Reducer::begin_pass(std::string_view name) {
  pass_ = name;
  wrong_in_a_row_ = 0;
  calibrate();
}

/// A search gets as many runs as its effort buys, and a run becomes cheaper as the test shrinks.
void Reducer::calibrate() {
  const std::uint64_t test = hash_of(best_.scenario);
  if (is_expensive() || std::exchange(calibrated_test_, test) == test) return;
  Plan serial = whole_plan({strategy::Serial()});
  serial.limits = limits_;
  testbed_.costs.calibrate(testbed_.executor.run_for_outcome(std::move(serial)));
}

bool Reducer::must_stop() const {
  return candidates_ >= options_.candidates || testbed_.time.is_up() ||
         (options_.deadline == Deadline::max() && work() >= most_work_);
}

std::optional<std::size_t> Reducer::try_first(std::size_t count,
                                              const std::function<Candidate(std::size_t)>& make) {
  struct Offer {
    std::size_t index;
    std::uint64_t hash;
  };
  for (std::size_t next = 0; next < count && !needs_every_call() && !must_stop();) {
    std::vector<Offer> offers;
    std::vector<Plan> plans;
    for (; next < count && plans.size() < testbed_.executor.width(); ++next) {
      Candidate candidate = make(next);
      const std::uint64_t hash = hash_of(candidate);
      if (wrong_tests_.contains(hash_of(candidate.scenario))) continue;
      if (tried_.contains(mix(hash, thorough_ ? 1 : 0))) continue;
      offers.push_back({next, hash});
      plans.push_back(plan_for(std::move(candidate), hash));
    }
    std::vector<Outcome> outcomes = testbed_.executor.run_all(plans);
    for (const Outcome& outcome : outcomes) counter_.refund(outcome);
    for (std::size_t i = 0; i < offers.size() && !needs_every_call() && !must_stop(); ++i) {
      if (wrong_tests_.contains(hash_of(plans[i].scenario)) ||
          !tried_.insert(mix(offers[i].hash, thorough_ ? 1 : 0)).second)
        continue;
      ++candidates_;
      counter_.charge(outcomes[i]);
      const CandidateResult decision = consider(plans[i], std::move(outcomes[i]));
      wrong_in_a_row_ = decision == CandidateResult::wrong_test ? wrong_in_a_row_ + 1 : 0;
      found_every_call_needed_ |= needs_every_call();
      if (decision == CandidateResult::taken ||
          (decision == CandidateResult::missed && thorough_ && search_near(std::move(plans[i])))) {
        return offers[i].index;
      }
    }
  }
  return std::nullopt;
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
  minimize_items(count, remove, [&] { return needs_every_call() || must_stop(); });
}

bool Reducer::try_batch(Batch batch) {
  std::uint32_t& most_weak_choices = batch.plan.schedule.hints.most_weak_choices;
  const std::uint64_t hash = mix(hash_of(batch.plan.scenario) + most_weak_choices,
                                 mix(hash_of_strategy(batch), batch.count));
  if (!tried_.insert(hash).second) return false;
  batch.seed = mix(hash, options_.seed);
  batch.goal = Batch::Goal::failure;
  if (most_weak_choices == 0)
    most_weak_choices = static_cast<std::uint32_t>(complexity_.weak_choices);
  for (const Choice& choice : best_.failing.choices) {
    if (choice.kind == Choice::Kind::weak)
      batch.plan.schedule.hints.weak_places.push_back(choice.stack_hash);
  }
  for (std::uint32_t looks = 0; looks < kLooksPerBatch && batch.count > 0 && !must_stop();
       ++looks) {
    const BatchResult result = testbed_.executor.run_batch(batch);
    const std::optional<std::uint64_t> run = result.reached;
    if (!run) break;
    batch.select(*run);
    batch.plan.kept = events_to_keep(result.steps_of_reached);
    const CandidateResult decision = consider(batch.plan, testbed_.executor.run(batch.plan));
    if (decision == CandidateResult::taken) return true;
    if (decision == CandidateResult::wrong_test && !batch.vary_scenario) break;
    batch.count -= *run + 1 - batch.first;
    batch.first = *run + 1;
  }
  return false;
}

bool Reducer::is_first_try() {
  return tried_.insert(mix(mix(hash_text(pass_), hash_of(best_.scenario)), complexity_.preemptions))
      .second;
}

bool Reducer::try_plan(const Plan& plan) {
  return consider(plan, testbed_.executor.run(plan)) == CandidateResult::taken;
}

bool Reducer::move_to_any(Batch batch) {
  const Complexity before =
      std::exchange(complexity_, {.memory = complexity_.memory, .threads = UINT64_MAX});
  const bool has_moved = try_batch(std::move(batch));
  if (!has_moved) complexity_ = before;
  return has_moved;
}

bool Reducer::try_detour(const std::function<void()>& explore) {
  TestCase start = best_;
  const Complexity before = complexity_;
  const std::size_t steps = progress_.size();
  explore();
  progress_.resize(steps);
  const auto size = [](const Complexity& each) {
    return std::tuple(each.memory, each.threads, each.calls, each.unreached, each.concurrent_calls,
                      each.weak_choices, each.preemptions);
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

Batch Reducer::sparse_batch(Scenario scenario, std::uint32_t preemptions,
                            std::uint64_t effort) const {
  const bool fails_later = best_.failing.events.size() > best_.passing.events.size();
  const Run& model = fails_later || !best_.passing.is_whole() ? best_.failing : best_.passing;
  // Where each run needs a process, a bounded search is allowed to take longer.
  if (!testbed_.processes.reuses_processes() && effort > 1) effort *= 10;
  scenario.pacing = baseline_.pacing;
  strategy::Sparse sparse = sparse_strategy(model, preemptions);
  for (const Choice& choice : best_.failing.choices) {
    if (choice.kind != Choice::Kind::preemption) continue;
    if (const LocationId stop = location_of(best_.failing, choice.stack_hash);
        stop != LocationId::none)
      sparse.known_stops.push_back(stop);
  }
  return {.plan = {std::move(scenario), {std::move(sparse)}, limits_},
          .count = testbed_.costs.affordable_runs(
              std::max(model.totals.events, best_.passing.totals.events), effort)};
}

bool Reducer::needs_every_call() const {
  return complexity_.calls + complexity_.unreached > kFewCalls &&
         wrong_in_a_row_ >= kMostWrongInARow;
}

Plan Reducer::plan_for(Candidate candidate, std::uint64_t hash) const {
  Schedule schedule{.strategy = strategy::Sampled(), .seed = mix(hash, options_.seed)};
  if (options_.algorithm == Algorithm::full || options_.algorithm == Algorithm::paper) {
    schedule = {strategy::Guided{std::move(candidate.guide), options_.lookahead}};
  }
  if (candidate.choices) schedule = {strategy::Exact{std::move(*candidate.choices)}};
  Plan plan{std::move(candidate.scenario), std::move(schedule), limits_};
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

Reducer::CandidateResult Reducer::consider(const Plan& plan, Outcome outcome) {
  if (options_.on_progress) options_.on_progress(pass_, size_of(best_.failing));
  if (outcome.ending != Ending::failed || !fails_alike(original_, outcome.run) ||
      (plan.mutates_picks && !outcome.run.is_whole()))
    return CandidateResult::missed;
  TestCase test_case{plan.scenario, std::move(outcome.run)};
  test_case.scenario.keep_picks_of(test_case.failing);
  if (test_case.failing.totals.weak_choices == 0) test_case.scenario.memory = MemoryModel::sc;
  // A loop that has outlasted so high a starvation limit is a wait in the later candidates too.
  for (const Poll& poll : outcome.waits) baseline_.pacing.waits.push_back(poll);
  if (!test_case.failing.is_whole() && test_case.failing.totals.events <= kMostEventsKept) {
    std::optional<Run> whole =
        try_to_replay(testbed_, test_case.scenario, limits_, test_case.failing, {});
    if (!whole) return CandidateResult::missed;
    test_case.failing = std::move(*whole);
  }
  // Reject early, before the costly oracle. `unreached` is still 0 here, so this complexity is a
  // lower bound.
  if (test_case.complexity() >= complexity_) return CandidateResult::not_simpler;
  if (const CandidateResult decision = check_rules(test_case, hash_of(plan.scenario));
      decision != CandidateResult::taken)
    return decision;
  const Complexity complexity = test_case.complexity();
  if (complexity >= complexity_) return CandidateResult::not_simpler;
  best_ = std::move(test_case);
  keeps_all_that_matters_ = false;
  note_threads(best_.failing);
  note_threads(best_.passing);
  if (baseline_.is_long()) limits_ = limits_for(best_.failing.totals.events);
  check_invariant(is_consistent(best_.failing),
                  "every index of the best run points into its table");
  complexity_ = complexity;
  progress_.push_back({pass_, candidates_, size_of(best_.failing)});
  return CandidateResult::taken;
}

bool Reducer::search_near(Plan plan) {
  if (is_expensive() || plan.schedule.as<strategy::Guided>() == nullptr) return false;
  // A small test has few candidates, so each may cost more.
  const std::uint64_t effort =
      std::clamp<std::uint64_t>(32 / (1 + complexity_.threads + complexity_.calls), 1, 8);
  const auto preemptions =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(complexity_.preemptions, 1, 3));
  Batch sparse = sparse_batch(plan.scenario, preemptions + 1, effort);
  // A removal may have cut a long stretch out of a call, such as a spin or a resize.
  auto& guided = std::get<strategy::Guided>(plan.schedule.strategy);
  guided.lookahead = std::max(guided.lookahead, kLongLookahead);
  if (consider(plan, testbed_.executor.run(plan)) == CandidateResult::taken) return true;
  // A run that is not recorded knows no stack hashes, and the recorded one after it must decide
  // alike.
  for (GuideStep& step : guided.guide.steps) step.stack_hash = StackHash::any;
  guided.lookahead = options_.lookahead;
  guided.detours = 2;
  return try_batch({.plan = std::move(plan), .count = sparse.count}) ||
         try_batch(std::move(sparse));
}

}  // namespace stressmin
