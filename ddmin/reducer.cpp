#include "ddmin/reducer.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// When this many removals in a row only make the test wrong, it counts on all of its calls, and
/// trying each of thousands would take minutes. Bisection is down to single calls well before.
constexpr std::uint32_t kMostWrongInARow = 48;
constexpr std::uint64_t kFewCalls = 256;

constexpr std::uint32_t kLongLookahead = 1000;

/// How many failing runs of one series are looked at.
constexpr std::uint32_t kLooksPerSeries = 4;

std::uint64_t hash_of(const Candidate& candidate) {
  std::uint64_t hash = hash_of(candidate.scenario);
  for (const Step& step : candidate.guide.steps) {
    hash = mix(hash, std::uint64_t{step.thread} << 8 | static_cast<std::uint64_t>(step.kind));
  }
  return hash;
}

}  // namespace

Reducer::Reducer(Executor& executor, Specimen original, const Limits& limits,
                 const MinimizeOptions& options)
    : executor_(executor),
      options_(options),
      best_(std::move(original)),
      original_failure_(*best_.failing.failure),
      limits_(limits),
      judge_(executor, best_, limits),
      complexity_(best_.complexity()) {
  // A candidate that never ends must not cost more than a few that do.
  const std::uint64_t longest = std::max(best_.failing.events.size(), best_.passing.events.size());
  limits_.events = std::min(limits.events, 10 * longest + 3 * limits.stall);
}

void Reducer::begin_pass(std::string_view name) {
  pass_ = name;
  wrong_in_a_row_ = 0;
}

bool Reducer::must_stop() const {
  return candidates_ >= options_.candidates || executor_.interrupted() ||
         std::chrono::steady_clock::now() >= options_.deadline;
}

std::optional<std::size_t> Reducer::try_first(std::size_t count,
                                              const std::function<Candidate(std::size_t)>& make) {
  struct Offer {
    std::size_t index;
    std::uint64_t hash;
  };
  for (std::size_t next = 0; next < count && !is_hopeless() && !must_stop();) {
    std::vector<Offer> offers;
    std::vector<Plan> plans;
    for (; next < count && plans.size() < executor_.width(); ++next) {
      Candidate candidate = make(next);
      const std::uint64_t hash = hash_of(candidate);
      if (wrong_tests_.contains(hash_of(candidate.scenario))) continue;
      if (tried_.contains(mix(hash, thorough_ ? 1 : 0))) continue;
      offers.push_back({next, hash});
      plans.push_back(plan_for(std::move(candidate), hash));
    }
    std::vector<Outcome> outcomes = executor_.run_all(plans);
    for (std::size_t i = 0;
         i < offers.size() && !is_hopeless() && candidates_ < options_.candidates; ++i) {
      if (!tried_.insert(mix(offers[i].hash, thorough_ ? 1 : 0)).second) continue;
      ++candidates_;
      const Verdict verdict = consider(plans[i].scenario, std::move(outcomes[i]));
      wrong_in_a_row_ = verdict == Verdict::wrong_test ? wrong_in_a_row_ + 1 : 0;
      found_rigid_ |= is_hopeless();
      if (verdict == Verdict::taken ||
          (verdict == Verdict::missed && thorough_ && search_near(std::move(plans[i])))) {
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
  minimize_items(count, remove, [&] { return is_hopeless() || must_stop(); });
}

bool Reducer::try_series(Series series) {
  const Schedule& schedule = series.plan.schedule;
  const std::uint64_t kind =
      mix(static_cast<std::uint64_t>(schedule.strategy), schedule.preemptions);
  const std::uint64_t hash = mix(hash_of(series.plan.scenario), mix(kind, series.count));
  if (!tried_.insert(hash).second) return false;
  series.seed = mix(hash, options_.seed);
  for (std::uint32_t looks = 0; looks < kLooksPerSeries && series.count > 0 && !must_stop();
       ++looks) {
    const std::optional<std::uint64_t> run =
        executor_.run_series(series, options_.deadline).reached;
    if (!run) break;
    series.select(*run);
    const Verdict verdict = consider(series.plan.scenario, executor_.run(series.plan));
    if (verdict == Verdict::taken) return true;
    if (verdict == Verdict::wrong_test && !series.vary_scenario) break;
    series.count -= *run + 1 - series.first;
    series.first = *run + 1;
  }
  return false;
}

Series Reducer::sparse_series(Scenario scenario, std::uint32_t preemptions,
                              std::uint64_t effort) const {
  const Run& model =
      best_.failing.events.size() > best_.passing.events.size() ? best_.failing : best_.passing;
  // Where each run needs a process, a bounded search is allowed to take longer.
  if (!executor_.reuses_processes() && effort > 1) effort *= 10;
  return {.plan = {std::move(scenario), sparse_schedule(model, preemptions), limits_},
          .count = executor_.affordable_runs(model.events.size(), effort)};
}

bool Reducer::is_hopeless() const {
  return complexity_.calls + complexity_.unreached > kFewCalls &&
         wrong_in_a_row_ >= kMostWrongInARow;
}

Plan Reducer::plan_for(Candidate candidate, std::uint64_t hash) const {
  Schedule schedule{.strategy = Strategy::random, .seed = mix(hash, options_.seed)};
  if (options_.algorithm == Algorithm::full || options_.algorithm == Algorithm::paper) {
    schedule = {.strategy = Strategy::guided,
                .guide = std::move(candidate.guide),
                .lookahead = options_.lookahead};
  }
  return {std::move(candidate.scenario), std::move(schedule), limits_};
}

Reducer::Verdict Reducer::consider(Scenario scenario, Outcome outcome) {
  if (options_.on_progress) options_.on_progress(pass_, size_of(best_.failing));
  if (outcome.ending != Ending::failed || !same_failure(original_failure_, *outcome.run.failure)) {
    return Verdict::missed;
  }
  const std::uint64_t offered = hash_of(scenario);
  scenario.keep_picks_of(outcome.run);
  Specimen specimen{std::move(scenario), std::move(outcome.run)};
  // With no passing run yet, nothing counts as unreached, so this can only flatter it.
  if (specimen.complexity() >= complexity_) return Verdict::not_simpler;
  if (hash_of(specimen.scenario) == hash_of(best_.scenario)) {
    specimen.passing = best_.passing;
  } else if (!judge_.admits(specimen, limits_)) {
    met_wrong_tests_ = true;
    wrong_tests_.insert(offered);
    return Verdict::wrong_test;
  }
  const Complexity complexity = specimen.complexity();
  if (complexity >= complexity_) return Verdict::not_simpler;
  best_ = std::move(specimen);
  complexity_ = complexity;
  milestones_.push_back({pass_, candidates_, size_of(best_.failing)});
  return Verdict::taken;
}

bool Reducer::search_near(Plan plan) {
  // A small test has few candidates, so each may cost more.
  const std::uint64_t effort =
      std::clamp<std::uint64_t>(32 / (1 + complexity_.threads + complexity_.calls), 1, 8);
  const auto preemptions =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(complexity_.preemptions, 1, 3));
  Series sparse = sparse_series(plan.scenario, preemptions + 1, effort);
  // A removal may have cut a long stretch out of a call, such as a spin or a resize.
  plan.schedule.lookahead = std::max(plan.schedule.lookahead, kLongLookahead);
  if (consider(plan.scenario, executor_.run(plan)) == Verdict::taken) return true;
  // A run that is not recorded knows no sites, and the recorded one after it must decide alike.
  for (Step& step : plan.schedule.guide.steps) step.site = Site::any;
  plan.schedule.lookahead = options_.lookahead;
  plan.schedule.preemptions = 2;
  return try_series({.plan = std::move(plan), .count = sparse.count}) ||
         try_series(std::move(sparse));
}

}  // namespace stressmin
