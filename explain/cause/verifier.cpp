#include "explain/cause/verifier.hpp"

#include <algorithm>
#include <map>

#include "explain/cause/constraints.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kMostRunsOfACheck = 2000;

/// However little work a check may take, it has so many runs, or as many as have so many steps.
constexpr std::uint64_t kFewestRunsOfACheck = 100;
constexpr std::uint64_t kFewestStepsOfACheck = 1 << 20;
constexpr std::uint64_t kFewestLongRuns = 6;

/// A counterexample may only have reached the forbidden lines through other callers. The search is
/// then repeated with those, up to so many times.
constexpr int kMostExtensions = 4;

constexpr std::size_t kMostHoldPoints = 16;
constexpr std::uint32_t kStepsAroundAnEdge = 24;

/// Returns the places where the run leaves a thread, and then those around the ends of the
/// ordering.
std::vector<HoldPoint> hold_points_of(const Run& run, const CriticalOrdering& ordering) {
  std::map<StackHash, std::uint32_t> arrivals;
  for (const Event& event : run.events) ++arrivals[stack_hash_of(run, event)];
  std::vector<HoldPoint> points;
  const auto add = [&](StackHash stack_hash) {
    const LocationId place = location_of(run, stack_hash);
    if (place != LocationId::none && points.size() < kMostHoldPoints &&
        std::ranges::count(points, place, &HoldPoint::at) == 0)
      points.push_back({place, std::max(arrivals[stack_hash], 1U)});
  };
  for (const Choice& choice : run.choices) {
    if (choice.kind == Choice::Kind::preemption && points.size() < kMostHoldPoints / 4)
      add(choice.stack_hash);
  }
  for (const CriticalStep& step : ordering.steps) add(step.call_stack.stack_hash);
  // Inside a lock a thread keeps the others out, so the steps that take one matter most.
  for (const bool only_synchronization : {true, false}) {
    for (std::uint32_t distance = 1; distance <= kStepsAroundAnEdge; ++distance) {
      for (const CriticalStep* step : {&ordering.steps.front(), &ordering.steps.back()}) {
        const std::uint32_t index =
            step == ordering.steps.data() ? step->event - distance : step->event + distance;
        if (!step->is_reached() || index >= run.events.size()) continue;
        const Event& event = run.events[index];
        if (event.thread == step->thread && event.kind != EventKind::unlock &&
            (!only_synchronization || is_synchronization(event.kind)))
          add(stack_hash_of(run, event));
      }
    }
  }
  return points;
}

bool same_places(const Plan& a, const Plan& b) {
  return std::ranges::equal(a.schedule.constraints, b.schedule.constraints,
                            [](const Constraint& x, const Constraint& y) {
                              // A place that turns out to have no role was not listed before, and
                              // restricted the search more.
                              const auto with_roles = [](std::vector<Constraint::Place> places) {
                                std::erase_if(places, [](Constraint::Place place) {
                                  return (place.roles & ~Constraint::kIntruder) == 0;
                                });
                                return places;
                              };
                              return with_roles(x.places) == with_roles(y.places);
                            });
}

}  // namespace

Verifier::Verdict Verifier::verify(std::span<const Forbidden> forbidden) {
  const Plan plan = plan_without(forbidden);
  const Verdict verdict = verify_plan(plan, forbidden, false);
  // In a loop, each first step of an order may have to wait for a last step of its own.
  const bool is_order =
      std::ranges::count(plan.schedule.constraints, Constraint::Kind::order, &Constraint::kind) > 0;
  if (verdict.holds || !is_order) return verdict;
  const auto count_of = [&](const CriticalStep& step) {
    return std::ranges::count(
        investigation_.passing.events, step.call_stack.stack_hash,
        [&](const Event& event) { return stack_hash_of(investigation_.passing, event); });
  };
  const std::vector<CriticalStep>& steps = forbidden.front().hypothesis->ordering.steps;
  return count_of(steps.front()) > 1 && count_of(steps.back()) > 1
             ? verify_plan(plan, forbidden, true)
             : verdict;
}

bool Verifier::fails_without(const Forbidden& forbidden) {
  Plan plan = plan_without({&forbidden, 1});
  plan.schedule.strategy = schedule_along(investigation_.failing).strategy;
  return is_same_failure(counter_.run_for_outcome(std::move(plan)));
}

Plan Verifier::plan_without(std::span<const Forbidden> forbidden) const {
  std::vector<const Run*> known = {&investigation_.failing, &investigation_.passing};
  for (const Run& run : counterexamples_) known.push_back(&run);
  for (const Forbidden& each : forbidden) {
    if (!each.hypothesis->passing) continue;
    investigation_.testbed.annotator.annotate(*each.hypothesis->passing);
    known.push_back(each.hypothesis->passing.get());
  }
  Plan plan{.scenario = investigation_.scenario, .limits = investigation_.limits};
  for (const auto& [hypothesis, run] : forbidden) {
    const CriticalOrdering& ordering = hypothesis->ordering;
    for (Constraint& each : constraints_against(ordering, *run, known))
      plan.schedule.constraints.push_back(std::move(each));
    if (ordering.pattern != BugPattern::spurious_step) continue;
    NondeterminismOptions& options = plan.scenario.nondeterminism;
    (ordering.steps.front().kind == EventKind::wait ? options.spurious_wakeups
                                                    : options.spurious_cas_failures) = false;
  }
  return plan;
}

Verifier::Verdict Verifier::verify_plan(Plan plan, std::span<const Forbidden> forbidden,
                                        bool in_lockstep) {
  for (int extensions = 0;; ++extensions) {
    for (Constraint& each : plan.schedule.constraints) each.occurrences.in_lockstep = in_lockstep;
    const Verdict verdict = search(plan, forbidden);
    if (verdict.counterexample == nullptr || extensions == kMostExtensions) return verdict;
    Plan extended = plan_without(forbidden);
    if (same_places(plan, extended)) return verdict;
    plan = std::move(extended);
  }
}

Verifier::Verdict Verifier::search(const Plan& plan, std::span<const Forbidden> forbidden) {
  const std::uint64_t last_work = counter_.work() + work_;
  Verdict verdict;
  for (std::size_t known = counterexamples_.size() + 1; known-- > 0;) {
    Batch batch{.plan = plan, .goal = Batch::Goal::problem};
    batch.plan.schedule.strategy =
        schedule_along(known == 0 ? investigation_.failing : counterexamples_[known - 1]).strategy;
    if (!run_batch(batch, verdict)) return verdict;
  }

  const std::uint64_t steps =
      std::max(investigation_.failing.totals.events, investigation_.passing.totals.events);
  const std::uint64_t fewest =
      std::clamp(kFewestStepsOfACheck / (steps + 1), kFewestLongRuns, kFewestRunsOfACheck);
  std::vector<Batch> batches = batches_for(plan, forbidden);
  for (std::uint64_t tried = 0;;) {
    for (Batch& batch : batches) {
      if (tried >= kMostRunsOfACheck || (tried >= fewest && counter_.work() >= last_work)) {
        verdict.holds = verdict.runs >= tried / 4 && verdict.runs > 0;
        return verdict;
      }
      if (fewest < kFewestRunsOfACheck) batch.count = std::max<std::uint64_t>(1, batch.first);
      batch.count = std::min(batch.count, kMostRunsOfACheck - tried);
      if (!run_batch(batch, verdict)) return verdict;
      tried += batch.count;
      batch.count = batch.first += batch.count;
    }
  }
}

std::vector<Batch> Verifier::batches_for(const Plan& plan,
                                         std::span<const Forbidden> forbidden) const {
  constexpr std::uint64_t kRunsAtAPoint = 2;
  constexpr std::uint64_t kRunsOfAStrategy = 12;
  constexpr std::size_t kPointsFirst = 3;
  const Run& failing = investigation_.failing;
  std::vector<Batch> batches;
  const auto add = [&](Strategy strategy, std::uint64_t count) {
    Batch& batch = batches.emplace_back(
        Batch{.plan = plan, .goal = Batch::Goal::problem, .seed = batches.size(), .count = count});
    batch.plan.schedule.strategy = std::move(strategy);
    batch.plan.schedule.hints.choices = static_cast<std::uint32_t>(failing.events.size());
  };

  const auto preemptions =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(failing.totals.preemptions, 1, 3));
  const std::vector<HoldPoint> points =
      hold_points_of(*forbidden.back().run, forbidden.back().hypothesis->ordering);
  const auto add_holds = [&](std::span<const HoldPoint> firsts) {
    for (const HoldPoint first : firsts) {
      strategy::Hold hold{points, preemptions};
      hold.points.insert(hold.points.begin(), first);
      add(std::move(hold), kRunsAtAPoint);
    }
  };
  add_holds(std::span(points).first(std::min(points.size(), kPointsFirst)));
  strategy::Sparse sparse = sparse_strategy(
      failing.events.size() > investigation_.passing.events.size() ? failing
                                                                   : investigation_.passing,
      preemptions);
  for (const HoldPoint point : points) sparse.known_stops.push_back(point.at);
  add(sparse, kRunsOfAStrategy);
  if (failing.is_whole() && failing.totals.events <= kLongestToGuide)
    add(strategy::Guided{.guide = guide_of(failing), .detours = 2}, kRunsOfAStrategy);
  // These know nothing of the failing run, so they find the ways to the failure that are far from
  // it.
  for (const Sampler sampler : {Sampler::pos, Sampler::random, Sampler::pct})
    add(strategy::Sampled{sampler}, kRunsOfAStrategy);
  add_holds(std::span(points).subspan(std::min(points.size(), kPointsFirst)));
  ++sparse.preemptions;
  add(std::move(sparse), kRunsOfAStrategy);
  return batches;
}

/// Returns whether the search goes on.
bool Verifier::run_batch(Batch& batch, Verdict& verdict) {
  const BatchResult result = counter_.run_batch(batch);
  if (!result.complete) return false;
  const bool cuts_pass = investigation_.cuts_pass;
  verdict.runs += result.runs;
  for (const Feedback& item : result.feedback) {
    const auto* length = item.as<feedback::LongRun>();
    const auto* failed = item.as<feedback::Failed>();
    if (failed != nullptr || (length != nullptr && length->was_cut && !cuts_pass)) --verdict.runs;
    if (failed == nullptr || other_failures_.contains(failed->signature)) continue;
    batch.select(item.run);
    Outcome outcome = counter_.run(batch.plan);
    if (outcome.ending != Ending::failed) return false;  // It has shown nothing either way.
    if (!is_same_failure(outcome)) {
      other_failures_.insert(failed->signature);
      continue;
    }
    investigation_.testbed.annotator.annotate(outcome.run);
    verdict.counterexample = &counterexamples_.emplace_back(std::move(outcome.run));
    return false;
  }
  return true;
}

bool Verifier::is_same_failure(const Outcome& outcome) const {
  const Run& failing = investigation_.failing;
  return outcome.ending == Ending::failed &&
         (fails_alike(failing, outcome.run) || fails_alike(outcome.run, failing));
}

}  // namespace stressmin
