#include "explore/batch_planner.hpp"

#include <algorithm>
#include <utility>

#include "os/error.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kSmallestBatch = 4;
constexpr std::uint64_t kLargestBatch = 65'536;

/// About a second of one worker's time, so that progress never stands still for long.
constexpr std::uint64_t kStepsPerBatch = 30'000'000;
constexpr std::uint64_t kRunsOfALongBatch = 64;
constexpr std::uint64_t kDearnessOfCoverage = 32;

/// A watched run takes some three times as long, and a checked one six.
constexpr std::uint64_t kLongestWatchPeriod = 128;
constexpr std::uint64_t kWatchedRunsPerCheck = 4;

/// A long run teaches as much as many short ones: it counts once for this many steps.
constexpr std::uint64_t kStepsWorthARun = 10'000;

/// The period grows by at most one for this many steps, and by one for each run at most.
constexpr std::uint64_t kStepsPerPeriod = 50'000;
constexpr std::uint64_t kRunsPerPeriod = 64;

}  // namespace

Campaign::Campaign(const PlannerSettings& settings, PlannerMaker* generator, Plan plan,
                   Series::Goal goal)
    : settings_(settings),
      generator_(generator),
      planner_((settings.tuning ? make_tuner : strategy_named(settings.strategy).make)(knowledge_,
                                                                                       settings)),
      batch_{.plan = std::move(plan), .goal = goal, .count = 0, .vary_scenario = true},
      summary_{.strategy = std::string(settings.strategy)} {}

Series& Campaign::next_batch(std::uint64_t most, bool reuses_processes) {
  batch_.first += batch_.count;
  batch_.recipes.clear();
  batch_.orderings.clear();
  batch_.decisions.clear();
  batch_.scenarios.clear();
  scenarios_.clear();
  batch_.settings.clear();
  last_setting_.reset();
  if (settings_.tuning && !knowledge_.methods().empty())
    throw Error("tune is for stress tests; a linearizable explores its own schedules");
  authors_.clear();
  if (generator_ != nullptr && !knowledge_.methods().empty())
    planner_ = std::exchange(generator_, nullptr)(knowledge_, settings_);
  const std::uint64_t longest_period =
      1 + std::max(summary_.runs / kRunsPerPeriod, summary_.steps / kStepsPerPeriod);
  watch_period_ =
      std::exchange(found_new_pair_, false) ? (watch_period_ + 1) / 2 : 2 * watch_period_;
  watch_period_ = std::max(watch_period_, steps_per_run() / kStepsWorthARun);
  watch_period_ = std::min({watch_period_, longest_period, kLongestWatchPeriod});
  knowledge_.teach(batch_.plan.schedule.lore);
  batch_.plan.scenario.pacing.waits = knowledge_.waits();
  planner_->begin_batch(batch_.plan.schedule);

  Draft draft;
  for (std::uint64_t size = std::min(most, batch_size(reuses_processes)); authors_.size() < size;) {
    const std::uint64_t number = batch_.first + authors_.size();
    draft.recipe = {
        .seed = mix(settings_.seed, number * settings_.shard.count + settings_.shard.index),
        .scrutiny = scrutiny_for(authors_.size()),
        .sifts = true};
    draft.strategy = strategy::Sampled();
    draft.author = settings_.strategy;
    draft.scenario.reset();
    draft.setting.reset();
    if (!planner_->draft(draft)) break;
    add(draft, authors_.size() + 1 == most);
  }
  batch_.count = authors_.size();
  return batch_;
}

void Campaign::add(const Draft& draft, bool is_last) {
  Recipe& recipe = batch_.recipes.emplace_back(draft.recipe);
  if (const auto* path = std::get_if<strategy::Path>(&draft.strategy)) {
    // An exhaustive search makes every run whole.
    recipe.strategy =
        Recipe::Path{Slice::append(batch_.decisions, path->decisions), path->preemption_bound};
  } else {
    const auto& [sampler, orderings] = std::get<strategy::Sampled>(draft.strategy);
    recipe.strategy = Recipe::Sampled{sampler, Slice::append(batch_.orderings, orderings)};
    // The tuner compares the fitness of runs, so it needs them whole too.
    if (!settings_.tuning) lengths_.assign(recipe, batch_.first + authors_.size(), is_last);
    // Noise puts threads to sleep for longer than a shorter turn would let it.
    if (sampler == Sampler::noise) recipe.turn = Pacing::kLongTurn;
  }
  authors_.push_back(draft.author);
  if (draft.setting) {
    if (std::exchange(last_setting_, draft.setting) != draft.setting)
      batch_.settings.push_back(*draft.setting);
    recipe.setting = static_cast<std::uint32_t>(batch_.settings.size() - 1);
  }
  if (!draft.scenario) return;
  const auto [entry, is_new] = scenarios_.try_emplace(draft.scenario, scenarios_.size());
  recipe.scenario = entry->second;
  if (!is_new) return;
  Scenario& scenario = batch_.scenarios.emplace_back(*draft.scenario);
  scenario.liberties = batch_.plan.scenario.liberties;
  scenario.parameters = batch_.plan.scenario.parameters;
  scenario.pacing = batch_.plan.scenario.pacing;
}

void Campaign::learn(std::uint64_t first, const SeriesResult& result) {
  for (std::uint64_t run = first; run < first + result.runs; ++run) count(run);
  summary_.steps += result.steps;
  lengths_.learn(std::span(batch_.recipes).subspan(first - batch_.first), first, result);
  for (const Sighting& sighting : result.sightings)
    summary_.witnessed_runs += sighting.as<feedback::RaceWitnessed>() != nullptr ? 1 : 0;
  for (auto begin = result.sightings.begin(); begin != result.sightings.end();) {
    const auto end = std::find_if(begin, result.sightings.end(),
                                  [&](const Sighting& each) { return each.run != begin->run; });
    const std::size_t position = begin->run - batch_.first;
    check_invariant(position < batch_.recipes.size(), "feedback is about a run of the batch");
    const Recipe& recipe = batch_.recipes[position];
    const auto* sampled = std::get_if<Recipe::Sampled>(&recipe.strategy);
    const Novelty novelty = knowledge_.learn({begin, end});
    found_new_pair_ |= novelty.pair;
    planner_->learn({position,
                     recipe,
                     (sampled == nullptr ? Slice() : sampled->orderings).of(batch_.orderings),
                     {begin, end},
                     novelty});
    begin = end;
  }
}

void Campaign::count(std::uint64_t run) {
  ++summary_.runs;
  if (batch_.recipes[run - batch_.first].scrutiny >= Scrutiny::check ||
      batch_.plan.checks_every_run())
    ++summary_.checked_runs;
  auto share = std::ranges::find(summary_.shares, strategy_of(run), &Summary::Share::strategy);
  if (share == summary_.shares.end())
    share = summary_.shares.insert(share, {std::string(strategy_of(run))});
  ++share->runs;
}

Summary Campaign::summary() const {
  Summary summary = summary_;
  summary.cut_runs = lengths_.cut_runs();
  summary.behaviours = knowledge_.behaviours();
  planner_->add_to(summary);
  return summary;
}

std::uint64_t Campaign::batch_size(bool reuses_processes) const {
  const std::uint64_t affordable =
      kStepsPerBatch / (steps_per_run() + Executor::overhead_of_a_run(reuses_processes));
  // A run may tell of several new tasks for each of its steps, and all of them have to fit.
  const std::uint64_t largest = batch_.plan.gauges.metrics.empty()
                                    ? std::max(affordable, kRunsOfALongBatch)
                                    : affordable / kDearnessOfCoverage;
  if (steps_per_run() > kStepsPerBatch / 8) return kSmallestBatch;
  return std::clamp(summary_.runs / 3, kSmallestBatch,
                    std::clamp(largest, kSmallestBatch, kLargestBatch));
}

std::uint64_t Campaign::steps_per_run() const {
  return summary_.steps / std::max<std::uint64_t>(summary_.runs, 1);
}

Scrutiny Campaign::scrutiny_for(std::uint64_t position) {
  if (position == 0 && (batch_.first == 0 || batch_.first - last_profile_ >=
                                                 std::max(watch_period_, last_profile_ / 2))) {
    last_profile_ = batch_.first;
    return Scrutiny::profile;
  }
  // At random, since a fixed stride could fall in step with a planner's own.
  if (scale(scramble(batch_.first + position), static_cast<std::uint32_t>(watch_period_)) != 0)
    return Scrutiny::none;
  return ++watched_ % kWatchedRunsPerCheck == 0 ? Scrutiny::check : Scrutiny::learn;
}

}  // namespace stressmin
