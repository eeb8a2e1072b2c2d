#include "ddmin/judge.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "trace/sameness.hpp"

namespace stressmin {
namespace {

/// The original is looked at once, and all that follows rests on it.
constexpr std::uint64_t kEffortForOriginal = 8;
/// Giving up on a passing schedule costs both rules, so it is looked for at length.
constexpr std::uint64_t kEffortForAPassingRun = 200;

bool is_race(const Specimen& specimen) {
  return specimen.failing.failure->kind == FailureKind::race;
}

/// The order in which threads started, and in which calls began or ended.
Schedule recorded_order(const Run& run, EventKind edge) {
  if (!run.is_whole()) return {.strategy = Strategy::exact};
  Schedule schedule{.strategy = Strategy::serial, .guide = {.threads = run.threads}};
  for (const Event& event : run.events) {
    if (event.kind != edge && event.kind != EventKind::start) continue;
    schedule.guide.steps.push_back(
        {.thread = event.thread, .kind = event.kind == edge ? EventKind::call_begin : event.kind});
  }
  return schedule;
}

/// Whether `large` has the preemptions of `small`, at the same places and in the same order.
bool has_preemptions_of(const Run& large, const Run& small) {
  auto next = large.choices.begin();
  for (const Choice& choice : small.choices) {
    if (choice.kind != Choice::Kind::preemption) continue;
    next = std::find_if(next, large.choices.end(), [&](const Choice& other) {
      return other.thread == choice.thread && other.site == choice.site;
    });
    if (next++ == large.choices.end()) return false;
  }
  return true;
}

/// Whether what the threads of `small` do to shared objects happens in the same order in `large`.
bool has_ordering_of(const Run& large, const Run& small) {
  if (!large.is_whole() || !small.is_whole()) return has_preemptions_of(large, small);
  const auto identity = [](const Run& run, const Event& event) {
    return std::tuple(run.threads[event.thread].key, site_of(run, event), event.kind);
  };
  std::unordered_map<std::uint64_t, ThreadIndex> users;  // or kNone, if an address has several
  for (const Event& event : small.events) {
    ThreadIndex& user = users.try_emplace(event.address, event.thread).first->second;
    if (user != event.thread) user = kNone;
  }
  auto next = large.events.begin();
  for (const Event& event : small.events) {
    if (!has_object(event.kind) || users[event.address] != kNone) continue;
    next = std::find_if(next, large.events.end(), [&](const Event& other) {
      return identity(large, other) == identity(small, event);
    });
    if (next++ == large.events.end()) return false;
  }
  return true;
}

/// Whether one of these threads changes something that a thread which stays then uses.
bool prepares_for_others(const Run& run, std::span<const ThreadKey> threads) {
  std::unordered_set<std::uint64_t> changed;
  for (const Event& event : run.events) {
    if (!accesses_memory(event.kind)) continue;
    if (std::ranges::binary_search(threads, run.threads[event.thread].key)) {
      if (modifies_object(event)) changed.insert(event.address);
    } else if (changed.contains(event.address) &&
               (event.thread != kMainThread || run.failure->thread == kMainThread)) {
      return true;
    }
  }
  return !run.is_whole();
}

}  // namespace

Judge::Judge(Executor& executor, Specimen& original, const Baseline& baseline, const Limits& limits)
    : executor_(executor), pacing_(baseline.pacing), is_long_(baseline.is_long()) {
  if (is_race(original)) {
    schedule_dependent_ = find_passing_run(original, limits, kEffortForOriginal).has_value();
    run_past_races(original, limits);
    return;
  }
  if (original.failing.failure->testimony) {
    admits(original, limits);
    schedule_dependent_ = !original.passing.events.empty();
    return;
  }
  Survey survey{.fails_serially = baseline.ending == Ending::failed};
  if (baseline.steps <= kShortRun) {
    survey = survey_serial_orders(original, limits, kEffortForOriginal);
  } else if (passes({.ending = baseline.ending})) {
    survey.passing = baseline.run;
  }
  passes_serially_ = !survey.fails_serially;
  if (!survey.passing) survey.passing = find_passing_run(original, limits, kEffortForAPassingRun);
  schedule_dependent_ = survey.passing.has_value();
  if (survey.passing) original.passing = std::move(*survey.passing);
}

bool Judge::admits(Specimen& specimen, const Limits& limits) {
  if (specimen.failing.failure->testimony) {
    specimen.passing = find_passing_run(specimen, limits, 1).value_or(Run());
    return true;
  }
  if (is_race(specimen)) run_past_races(specimen, limits);
  if (!schedule_dependent_ || is_race(specimen)) return true;
  Survey survey;
  if (passes_serially_) survey = survey_serial_orders(specimen, limits, 1);
  if (survey.fails_serially) return false;
  if (!survey.passing) survey.passing = find_passing_run(specimen, limits, 1);
  if (survey.passing) specimen.passing = std::move(*survey.passing);
  return survey.passing.has_value();
}

bool Judge::lifts(const Specimen& specimen, std::span<const ThreadKey> unpromised,
                  const Limits& limits) {
  Plan plan{specimen.scenario, schedule_along(specimen.failing), limits};
  std::erase_if(plan.scenario.removed_threads,
                [&](ThreadKey thread) { return std::ranges::binary_search(unpromised, thread); });
  // Their calls may be left out, like any others.
  std::vector<CallRange> calls;
  for (const ThreadKey thread : unpromised) {
    if (specimen.has_calls()) calls.push_back({thread, 0, UINT32_MAX});
  }
  plan.scenario.remove(std::move(calls));
  // Where the original can fail serially, no rule but this sees that a thread was needed.
  const bool must_be_idle = !passes_serially_ && !is_race(specimen);
  const Outcome whole =
      specimen.failing.is_whole() ? executor_.run(plan) : executor_.probe(std::move(plan));
  return whole.ending == Ending::failed && fails_alike(specimen.failing, whole.run) &&
         has_ordering_of(whole.run, specimen.failing) &&
         !(must_be_idle && prepares_for_others(whole.run, unpromised));
}

Plan Judge::plan_for(const Specimen& specimen, Schedule schedule, const Limits& limits) const {
  Plan plan{specimen.scenario, std::move(schedule), limits};
  plan.scenario.pacing = pacing_;
  plan.windows.spans = {
      {0, specimen.failing.is_whole() ? kept_of_a_passing_run(specimen.failing) : 0}};
  return plan;
}

void Judge::run_past_races(Specimen& specimen, Limits limits) {
  limits.races_fail_test = false;
  specimen.passing = executor_.run(plan_for(specimen, {.strategy = Strategy::serial}, limits)).run;
}

Judge::Survey Judge::survey_serial_orders(const Specimen& specimen, const Limits& limits,
                                          std::uint64_t effort) {
  Series series{
      .plan = plan_for(specimen, recorded_order(specimen.failing, EventKind::call_begin), limits),
      .goal = Series::Goal::serial_trouble};
  Outcome outcome = executor_.run(series.plan);
  Survey survey{.fails_serially = !passes(outcome) && !outcome.calls_overlapped};
  const std::uint64_t events = outcome.steps;
  if (passes(outcome)) survey.passing = std::move(outcome.run);
  if (!survey.fails_serially && !specimen.failing.calls.empty() && specimen.failing.is_whole()) {
    series.plan.schedule = recorded_order(specimen.failing, EventKind::call_end);
    survey.fails_serially = executor_.run_series(series).reached.has_value();
  }
  if (survey.fails_serially || events > kMostEventsKept) return survey;
  // Even a large test gets a few orders of each variant, and a small one nearly all that it has.
  constexpr std::uint64_t kFewestOrders = 4;
  constexpr std::uint64_t kOrdersOfASmallTest = 24;
  series.plan.schedule = {.strategy = Strategy::serial};
  series.count = std::max(executor_.affordable_runs(events, effort),
                          events < 5000 ? kOrdersOfASmallTest : kFewestOrders);
  survey.fails_serially = executor_.run_series(series).reached.has_value();
  return survey;
}

std::optional<Run> Judge::find_passing_run(const Specimen& specimen, const Limits& limits,
                                           std::uint64_t effort) {
  const std::uint64_t events = specimen.failing.totals.events;
  const std::uint64_t fewest = events > kMostEventsKept ? 2 : 8;
  const bool is_original = effort > 1;
  for (const Strategy strategy : {Strategy::serial, Strategy::random}) {
    Series series{.plan = plan_for(specimen, {.strategy = strategy}, limits),
                  .goal = is_long_ ? Series::Goal::pass_so_far : Series::Goal::pass,
                  .count = std::max(executor_.affordable_runs(events, effort), fewest)};
    const SeriesResult result = executor_.run_series(series);
    schedules_tried_ += is_original ? result.runs : 0;
    if (!result.reached) continue;
    series.select(*result.reached);
    Outcome outcome = executor_.run(series.plan);
    if (passes(outcome)) return std::move(outcome.run);
  }
  return std::nullopt;
}

}  // namespace stressmin
