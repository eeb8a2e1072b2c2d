#include "search/batch_planner.hpp"

#include <algorithm>
#include <utility>

#include "os/error.hpp"
#include "search/constants.hpp"

namespace stressmin {
namespace {

/// A search that goes on from others must not repeat their runs.
PlannerSettings continuing(PlannerSettings settings) {
  if (settings.corpus != nullptr && settings.corpus->runs > 0)
    settings.seed = mix(settings.seed, settings.corpus->runs);
  return settings;
}

/// Keeps the memory of its lists, so that most runs allocate nothing.
void clear(decltype(RunRequest::strategy)& wanted) {
  auto* sampled = std::get_if<strategy::Sampled>(&wanted);
  if (sampled == nullptr) sampled = &wanted.emplace<strategy::Sampled>();
  sampled->sampler = Sampler::random;
  sampled->deviations.clear();
  sampled->places.clear();
}

bool has_weak_redraw(std::span<const Deviation> deviations) {
  return std::ranges::any_of(deviations, [](const Deviation& each) {
    const auto* redraw = std::get_if<Redraw>(&each);
    return redraw != nullptr && redraw->kind == OpenChoice::Kind::weak;
  });
}

}  // namespace

BatchPlanner::BatchPlanner(const PlannerSettings& settings, PlannerMaker* generator, Plan plan,
                           Batch::Goal goal)
    : settings_(continuing(settings)),
      given_memory_(plan.scenario.memory),
      generator_(generator),
      planner_((settings.tuning ? make_tuner : strategy_named(settings.strategy).make)(state_,
                                                                                       settings_)),
      batch_{.plan = std::move(plan),
             .goal = goal,
             .count = 0,
             .vary_scenario = !settings.keeps_inputs},
      summary_{.strategy = std::string(settings.strategy)} {
  if (settings.corpus == nullptr) return;
  for (const Behaviour behaviour : settings.corpus->behaviours) state_.add(behaviour);
  earlier_runs_ = settings.corpus->runs;
  runs_to_last_novelty_ = settings.corpus->runs_to_last_novelty;
}

void BatchPlanner::store(Corpus& corpus) const {
  corpus.runs = earlier_runs_ + summary_.runs;
  corpus.runs_to_last_novelty = runs_to_last_novelty_;
  corpus.behaviours = state_.behaviours();
  planner_->store(corpus);
}

Batch& BatchPlanner::next_batch(std::uint64_t most, bool reuses_processes) {
  batch_.first += batch_.count;
  batch_.specs.clear();
  batch_.deviations.clear();
  batch_.decisions.clear();
  batch_.directives.clear();
  batch_.places.clear();
  batch_.scenarios.clear();
  scenarios_.clear();
  batch_.settings.clear();
  last_setting_.reset();
  if (settings_.tuning && !state_.methods().empty())
    throw Error("tune is for stress tests; a linearizable explores its own schedules");
  authors_.clear();
  if (generator_ != nullptr && !state_.methods().empty())
    planner_ = std::exchange(generator_, nullptr)(state_, settings_);
  const std::uint64_t longest_period = 1 + std::max(summary_.runs / batching::kRunsPerPeriod,
                                                    summary_.steps / batching::kStepsPerPeriod);
  analysis_period_ =
      std::exchange(found_new_pair_, false) ? (analysis_period_ + 1) / 2 : 2 * analysis_period_;
  analysis_period_ = std::max(analysis_period_, steps_per_run() / batching::kStepsWorthARun);
  analysis_period_ = std::min({analysis_period_, longest_period, batching::kLongestAnalysisPeriod});
  state_.fill(batch_.plan.schedule.hints);
  batch_.plan.scenario.pacing.waits = state_.waits();
  // The reducer brings limits of its own.
  if (Limits& limits = batch_.plan.limits; !settings_.keeps_inputs) {
    limits.endless = has_varying_lengths() ? kUnlimited : lengths_.endless();
    limits.weak_races_fail_test = state_.weakness() != Weakness::none && !settings_.tuning &&
                                  !limits.races_fail_test && limits.memory >= MemoryModel::cpp17;
  }
  planner_->begin_batch(batch_.plan.schedule);

  RunRequest request;
  for (std::uint64_t size = std::min(most, batch_size(reuses_processes)); authors_.size() < size;) {
    const std::uint64_t number = batch_.first + authors_.size();
    request.spec = {
        .seed = mix(settings_.seed, number * settings_.shard.count + settings_.shard.index),
        .analysis_level = analysis_level_for(authors_.size()),
        .filters_accesses = true};
    clear(request.strategy);
    request.least_steps = 0;
    request.position = authors_.size();
    request.author = settings_.strategy;
    request.scenario.reset();
    request.setting.reset();
    if (!planner_->plan_run(request)) break;
    add(request, authors_.size() + 1 == most);
  }
  batch_.count = authors_.size();
  return batch_;
}

void BatchPlanner::add(const RunRequest& request, bool is_last) {
  RunSpec& spec = batch_.specs.emplace_back(request.spec);
  if (const auto* path = std::get_if<strategy::Path>(&request.strategy)) {
    // An exhaustive search makes every run whole.
    spec.strategy =
        RunSpec::Path{Slice::append(batch_.decisions, path->decisions), path->preemption_bound};
  } else if (const auto* dpor = std::get_if<strategy::Dpor>(&request.strategy)) {
    spec.strategy =
        RunSpec::Dpor{Slice::append(batch_.directives, dpor->directives), dpor->first_new_step};
    spec.filters_accesses = false;
  } else {
    const auto& [sampler, deviations, places] = std::get<strategy::Sampled>(request.strategy);
    spec.strategy = RunSpec::Sampled{sampler, Slice::append(batch_.deviations, deviations),
                                     Slice::append(batch_.places, places)};
    // A generated test is judged by serial runs, which no stall could mirror.
    spec.stalls = !deviations.empty() && !request.scenario && (spec.stalls || spec.seed % 2 == 0);
    // The tuner compares the fitness of runs, so it needs them whole too.
    if (!settings_.tuning) lengths_.assign(spec, request.least_steps, is_last);
    if (settings_.cuts_tails && !settings_.tuning)
      spec.cuts_tail_after = tails_.next(steps_per_run() + RunCosts::overhead_of_a_start(true));
    // Noise puts threads to sleep for longer than a lower starvation limit would let it.
    if (sampler == Sampler::noise) spec.starvation_limit = Pacing::kLongStarvation;
    if (!deviations.empty())
      spec.starvation_limit = std::max(spec.starvation_limit, fuzzing::kStarvationOfAHold);
    spec.date_seed = dates_.date_seed_for(batch_.first + authors_.size(), spec.seed,
                                          steps_per_run() + RunCosts::overhead_of_a_start(true));
  }
  spec.memory = memory_for(spec);
  spec.is_watched |= spec.analysis_level != AnalysisLevel::none;
  authors_.push_back(request.author);
  if (request.setting) {
    if (std::exchange(last_setting_, request.setting) != request.setting)
      batch_.settings.push_back(*request.setting);
    spec.setting = static_cast<std::uint32_t>(batch_.settings.size() - 1);
  }
  if (!request.scenario) return;
  const auto [entry, is_new] = scenarios_.try_emplace(request.scenario, scenarios_.size());
  spec.scenario = entry->second;
  if (!is_new) return;
  Scenario& scenario = batch_.scenarios.emplace_back(*request.scenario);
  scenario.nondeterminism = batch_.plan.scenario.nondeterminism;
  scenario.parameters = batch_.plan.scenario.parameters;
  scenario.pacing = batch_.plan.scenario.pacing;
}

MemoryModel BatchPlanner::memory_for(const RunSpec& spec) const {
  if (settings_.keeps_inputs) return given_memory_;
  const bool is_exhaustive = !std::holds_alternative<RunSpec::Sampled>(spec.strategy);
  // Shards would learn of weak orders at different times, and then number their choices
  // differently.
  if (is_exhaustive && settings_.shard.count > 1) return batch_.plan.limits.memory;
  if (state_.weakness() == Weakness::none || settings_.tuning) return MemoryModel::sc;
  const bool is_promising =
      state_.weakness() == Weakness::has_choices || batch_.first < batching::kFirstRuns;
  const bool is_weak =
      is_exhaustive ||
      has_weak_redraw(std::get<RunSpec::Sampled>(spec.strategy).deviations.of(batch_.deviations)) ||
      scale(scramble(~spec.seed),
            is_promising ? batching::kRunsPerWeakRun : batching::kRunsPerWeakTrial) == 0;
  return is_weak ? batch_.plan.limits.memory : MemoryModel::sc;
}

void BatchPlanner::learn(std::uint64_t first, const BatchResult& result) {
  for (std::uint64_t run = first; run < first + result.runs; ++run) count(run);
  summary_.steps += result.steps;
  lengths_.learn(std::span(batch_.specs).subspan(first - batch_.first), first, result);
  for (const Feedback& item : result.feedback) {
    summary_.witnessed_runs += item.as<feedback::RaceWitnessed>() != nullptr ? 1 : 0;
    if (const auto* set_up = item.as<feedback::SetUpAfterDate>())
      dates_.note_cost_of_set_up(set_up->cost);
    if (const auto* tail = item.as<feedback::LongTail>()) tails_.note(*tail);
    if (const auto* lasting = item.as<feedback::Lasting>()) {
      ++summary_.lasting_runs;
      summary_.lasting_change = lasting->change;
    }
  }
  for (auto begin = result.feedback.begin(); begin != result.feedback.end();) {
    const auto end = std::find_if(begin, result.feedback.end(),
                                  [&](const Feedback& each) { return each.run != begin->run; });
    const std::size_t position = begin->run - batch_.first;
    check_invariant(position < batch_.specs.size(), "feedback is about a run of the batch");
    const Novelty novelty = state_.learn({begin, end});
    found_new_pair_ |= novelty.has_conflict;
    if (novelty.kind != Novelty::Kind::none) runs_to_last_novelty_ = earlier_runs_ + begin->run + 1;
    planner_->learn({position, batch_.specs[position], batch_, {begin, end}, novelty});
    begin = end;
  }
}

bool BatchPlanner::is_sequential() const {
  return summary_.runs >= batching::kSmallestBatch && summary_.runs > lengths_.cut_runs() &&
         state_.threads() <= 1 && state_.methods().empty();
}

void BatchPlanner::note_refutation(const Limits& before, const Limits& after) {
  if (after.fresh_places == before.fresh_places) return;
  state_.note_model_change();
  state_.note_gap(kDiscardedFailure);
}

void BatchPlanner::count(std::uint64_t run) {
  ++summary_.runs;
  if (batch_.specs[run - batch_.first].memory != MemoryModel::sc &&
      state_.weakness() == Weakness::has_choices)
    ++summary_.weak_runs;
  if (batch_.specs[run - batch_.first].analysis_level >= AnalysisLevel::check ||
      batch_.plan.checks_every_run())
    ++summary_.checked_runs;
  auto share = std::ranges::find(summary_.shares, strategy_of(run), &Summary::Share::strategy);
  if (share == summary_.shares.end())
    share = summary_.shares.insert(share, {std::string(strategy_of(run))});
  ++share->runs;
}

Summary BatchPlanner::summary() const {
  Summary summary = summary_;
  summary.cut_runs = lengths_.cut_runs();
  summary.longest = lengths_.longest();
  summary.reach = state_.reach();
  summary.reach.earlier_runs = earlier_runs_;
  summary.reach.runs_to_last_novelty = runs_to_last_novelty_;
  summary.memory = batch_.plan.limits.memory;
  planner_->add_to(summary);
  return summary;
}

std::uint64_t BatchPlanner::batch_size(bool reuses_processes) const {
  const std::uint64_t affordable =
      batching::kStepsPerBatch /
      (steps_per_run() + RunCosts::overhead_of_a_start(reuses_processes));
  // A run may tell of several new tasks for each of its steps, and all of them have to fit.
  const std::uint64_t largest = batch_.plan.coverage_options.metrics.empty()
                                    ? std::max(affordable, batching::kRunsOfALongBatch)
                                    : affordable / batching::kCostOfCoverage;
  // The first run teaches most of all that the others are planned by.
  if (summary_.runs == 0) return 1;
  if (steps_per_run() > batching::kStepsPerBatch / 8) return batching::kSmallestBatch;
  return std::clamp(summary_.runs / batching::kRunsPerRunOfABatch, batching::kSmallestBatch,
                    std::clamp(largest, batching::kSmallestBatch, batching::kLargestBatch));
}

std::uint64_t BatchPlanner::steps_per_run() const {
  return summary_.steps / std::max<std::uint64_t>(summary_.runs, 1);
}

AnalysisLevel BatchPlanner::analysis_level_for(std::uint64_t position) {
  if (position == 0 && (batch_.first == 0 || batch_.first - last_profile_ >=
                                                 std::max(analysis_period_, last_profile_ / 2))) {
    last_profile_ = batch_.first;
    return AnalysisLevel::profile;
  }
  // A race that an earlier run has shown may be a failure, now that its orders are known to be
  // weak.
  if (batch_.plan.limits.weak_races_fail_test && !std::exchange(has_checked_weak_races_, true))
    return AnalysisLevel::check;
  // At random, since a fixed stride could fall in step with a planner's own.
  if (scale(scramble(batch_.first + position), static_cast<std::uint32_t>(analysis_period_)) != 0)
    return AnalysisLevel::none;
  return ++analyzed_ % batching::kAnalyzedRunsPerCheck == 0 ? AnalysisLevel::check
                                                            : AnalysisLevel::learn;
}

}  // namespace stressmin
