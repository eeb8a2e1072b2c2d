// The part of the Reducer that searches batches of unrecorded runs for a simpler failing one.

#include <algorithm>
#include <deque>
#include <utility>

#include "ddmin/reducer.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kLongLookahead = 1000;

/// How many failing runs of one batch are looked at.
constexpr std::uint32_t kLooksPerBatch = 4;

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

bool Reducer::move_to_any(Batch batch) {
  const Complexity before = complexity_;
  complexity_.threads = UINT64_MAX;
  const bool has_moved = try_batch(std::move(batch));
  if (!has_moved) complexity_ = before;
  return has_moved;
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
