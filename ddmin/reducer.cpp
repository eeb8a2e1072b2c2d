#include "ddmin/reducer.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "ddmin/budget.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"
#include "trace/consistency.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kLongLookahead = 1000;

/// How many failing runs of one batch are looked at.
constexpr std::uint32_t kLooksPerBatch = 4;

constexpr std::uint64_t kFewestEventsKept = 1 << 15;
/// A run with more events than these is recorded in full only if it may be taken.
constexpr std::uint64_t kEventsOfAGlance = 1 << 12;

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

/// Tells the searches of one test apart.
std::uint64_t hash_of_strategy(const Schedule& schedule) {
  std::uint64_t hash = mix(schedule.strategy.index(), schedule.lead.steps);
  const auto add = [&](std::span<const HoldPoint> points, std::uint32_t count) {
    for (const HoldPoint point : points)
      hash = mix(hash + count, static_cast<std::uint64_t>(point.at));
  };
  if (const auto* hold = schedule.as<strategy::Hold>())
    add(std::span(hold->points).first(hold->is_in_order ? hold->count : 1), hold->count);
  if (const auto* scattered = schedule.as<strategy::Scattered>())
    add(scattered->points, scattered->count);
  for (const Hold& hold : schedule.holds)
    hash = mix(hash + hold.start.arrivals_to_skip, static_cast<std::uint64_t>(hold.start.at));
  if (const auto* sparse = schedule.as<strategy::Sparse>()) hash = mix(hash, sparse->preemptions);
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

/// Returns the hash by which the batch is remembered, which also gives its seed.
std::uint64_t Reducer::prepare(Batch& batch) const {
  SchedulerHints& hints = batch.plan.schedule.hints;
  const std::uint64_t hash =
      mix(mix(hash_of(batch.plan.scenario) + hints.most_weak_choices, batch.seed),
          mix(hash_of_strategy(batch.plan.schedule), batch.count));
  batch.seed = mix(hash, options_.seed);
  batch.goal = Batch::Goal::failure;
  // A weak choice more may pay, if it saves many preemptions.
  if (hints.most_weak_choices == 0)
    hints.most_weak_choices =
        static_cast<std::uint32_t>(complexity_.deviations / Complexity::kPreemptionsOfAWeakChoice);
  for (const Choice& choice : best_.failing.choices) {
    if (choice.kind == Choice::Kind::weak &&
        std::ranges::count(hints.weak_places, choice.stack_hash) == 0)
      hints.weak_places.push_back(choice.stack_hash);
  }
  return hash;
}

/// Considers the run that has failed, and leaves the batch with the runs after it.
Reducer::CandidateResult Reducer::look_at(Batch& batch, const BatchResult& result) {
  const std::uint64_t run = *result.reached;
  batch.select(run);
  batch.count -= run + 1 - batch.first;
  batch.first = run + 1;
  if (result.failure_of_reached && result.failure_of_reached->kind != original_.failure->kind)
    return CandidateResult::missed;
  batch.plan.kept.spans = {{0, batch.plan.mutates_picks ? kMostEventsKept : kEventsOfAGlance}};
  return consider(batch.plan, testbed_.executor.run(batch.plan));
}

bool Reducer::try_batches(const std::function<std::optional<Batch>()>& next) {
  std::vector<Batch> batches;
  std::deque<std::uint64_t> hashes;
  std::uint32_t looks = 0;  // at the first of them
  for (bool has_more = true; !must_stop();) {
    while (has_more && batches.size() < testbed_.executor.width()) {
      std::optional<Batch> batch = next();
      has_more = batch.has_value();
      if (!batch || batch->count == 0) continue;
      const std::uint64_t hash = prepare(*batch);
      if (tried_.contains(hash) || std::ranges::count(hashes, hash) > 0) continue;
      batches.push_back(std::move(*batch));
      hashes.push_back(hash);
    }
    if (batches.empty()) break;
    for (const BatchResult& result : counter_.uncounted().run_batches(batches)) {
      if (must_stop()) break;
      Batch& batch = batches.front();
      counter_.charge(batch, result);
      tried_.insert(hashes.front());
      if (result.reached) {
        const CandidateResult decision = look_at(batch, result);
        if (decision == CandidateResult::taken) return true;
        const bool is_hopeless = decision == CandidateResult::wrong_test && !batch.vary_scenario;
        if (!is_hopeless && batch.count > 0 && ++looks < kLooksPerBatch) break;
      }
      looks = 0;
      batches.erase(batches.begin());
      hashes.pop_front();
    }
  }
  return false;
}

bool Reducer::try_batch(Batch batch) {
  std::optional<Batch> only = std::move(batch);
  return try_batches([&] { return std::exchange(only, std::nullopt); });
}

bool Reducer::is_first_try() {
  return tried_
      .insert(hash_of(best_.failing.choices, mix(hash_text(pass_), hash_of(best_.scenario))))
      .second;
}

bool Reducer::move_to_any(Batch batch) {
  const Complexity before = complexity_;
  complexity_.threads = UINT64_MAX;
  const bool has_moved = try_batch(std::move(batch));
  if (!has_moved) complexity_ = before;
  return has_moved;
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

bool Reducer::search_near(Plan plan) {
  if (plan.schedule.as<strategy::Guided>() == nullptr) return false;
  // A small test has few candidates, so each may cost more.
  const std::uint64_t effort =
      std::clamp<std::uint64_t>(32 / (1 + complexity_.threads_of_run + complexity_.calls), 1, 8);
  const auto preemptions =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(complexity_.preemptions, 1, 3));
  Batch sparse = sparse_batch(plan.scenario, preemptions + (threads_come_first_ ? 1 : 0), effort);
  sparse.plan.limits = plan.limits;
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
