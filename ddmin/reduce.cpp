#include "ddmin/reduce.hpp"

#include <array>

#include "ddmin/passes/passes.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"

namespace stressmin {
namespace {

struct Pass {
  /// The tests that it is tried on.
  enum Scope : std::uint8_t {
    any,
    long_or_unmarked,  // those that are expensive or mark no calls
    guidable,          // those whose runs are short enough to be followed event by event
    unguidable,        // all others
    affordable,        // those whose runs are kept whole and cost little
    thorough,          // the affordable ones, with a search near each guide that misses
  };

  std::string_view name;
  void (*run)(Reducer&);
  Scope scope = affordable;
};

/// A pass is reached only when all before it have nothing more to give, so the costly ones see only
/// small tests.
constexpr auto kPasses = std::to_array<Pass>({
    {"stronger model", replay_in_stronger_model, Pass::any},
    {"weak choices", remove_weak_choices, Pass::any},
    {"holds", build_holds, Pass::long_or_unmarked},
    {"late calls", remove_late_calls, Pass::any},
    {"choices", remove_choices, Pass::unguidable},
    {"threads", remove_threads, Pass::any},
    {"calls", remove_calls},
    {"preemptions", remove_preemptions, Pass::guidable},
    {"choices", remove_choices, Pass::guidable},
    {"merge threads", merge_threads},
    {"prefix", move_calls_to_prefix},
    {"observers", move_calls_to_observers},
    {"call pairs", remove_call_pairs},
    {"thread pairs", remove_thread_pairs},
    {"picks", lower_picks},
    {"stronger model", search_stronger_model},
    {"fewer weak choices", search_fewer_weak_choices},
    {"restart", restart_with_less},
    {"threads", remove_threads, Pass::thorough},
    {"calls", remove_calls, Pass::thorough},
    {"merge threads", merge_threads, Pass::thorough},
    {"call pairs", remove_call_pairs, Pass::thorough},
    {"prefix", move_calls_to_prefix, Pass::thorough},
    {"every smaller test", exhaust_fewer_calls},
    {"every schedule", exhaust_fewer_preemptions},
    {"fewer preemptions", search_fewer_preemptions},
    {"holds", build_holds},
    {"redraw picks", redraw_picks},
    {"walk", walk_to_fewer_preemptions},
});

constexpr auto kPassesOfThePaper = std::to_array<Pass>({
    {"threads", remove_threads, Pass::any},
    {"calls", remove_calls},
});

bool applies(const Pass& pass, const Reducer& reducer) {
  if (pass.scope == Pass::long_or_unmarked)
    return reducer.is_expensive() || !reducer.best().has_calls();
  const bool is_guidable = reducer.best().failing.totals.events <= kLongestToGuide;
  if (pass.scope == Pass::unguidable) return !is_guidable;
  if (pass.scope == Pass::guidable && is_guidable) return true;
  return pass.scope == Pass::any || !reducer.is_expensive();
}

/// The paper gives its random baseline as many runs as guided execution took: 29 to 341.
constexpr std::uint64_t kDefaultRandomCandidates = 100;

void run_to_fixed_point(Reducer& reducer, std::span<const Pass> passes) {
  for (std::size_t next = 0; next < passes.size() && !reducer.must_stop();) {
    const Complexity before = reducer.complexity();
    reducer.begin_pass(passes[next].name);
    reducer.set_thorough(passes[next].scope == Pass::thorough);
    if (applies(passes[next], reducer)) passes[next].run(reducer);
    next = reducer.complexity() < before ? 0 : next + 1;
  }
}

/// Candidates that hang outside any hook are given up on sooner than the original would be.
std::chrono::milliseconds watchdog_for_candidates(const Limits& limits,
                                                  std::chrono::nanoseconds one_run) {
  using namespace std::chrono;
  return std::min(limits.watchdog, std::max(1000ms, ceil<milliseconds>(10 * one_run)));
}

/// Returns the result when the time has run out before any candidate could be tried.
Reduced unchanged(Trace trace) {
  if (!trace.reduction)
    trace.reduction = {.original = size_of(trace.run), .schedule_dependent = false};
  return {.trace = std::move(trace), .notes = {note::StoppedEarly()}};
}

}  // namespace

Reduced reduce(const Testbed& testbed, const Trace& trace, const ReduceOptions& options) {
  const ScopedDeadline limited(testbed.time, options.deadline);
  const auto start = std::chrono::steady_clock::now();
  std::optional<Run> replayed =
      try_to_replay(testbed, trace.scenario, trace.limits, trace.run,
                    events_to_keep(trace.run.totals.events, trace.run.interruptions));
  if (!replayed) return unchanged(trace);
  if (replayed->threads.size() == 1 && replayed->calls.empty() && replayed->picks.empty()) {
    Reduced alone = unchanged(trace);
    alone.was_stopped = false;
    alone.notes = {note::FailsAlone()};
    return alone;
  }
  Limits limits = trace.limits;
  limits.watchdog = watchdog_for_candidates(limits, std::chrono::steady_clock::now() - start);

  std::optional<ScopedSharing> sharing(std::in_place, testbed.processes, true);
  Reducer reducer(testbed, {trace.scenario, std::move(*replayed)}, limits, options);
  if (testbed.time.is_up()) return unchanged(trace);
  if (options.algorithm == Algorithm::random) {
    reducer.begin_pass("random");
    remove_at_random(
        reducer, options.candidates == UINT64_MAX ? kDefaultRandomCandidates : options.candidates,
        options.seed);
  } else if (options.algorithm == Algorithm::full) {
    run_to_fixed_point(reducer, kPasses);
  } else {
    run_to_fixed_point(reducer, kPassesOfThePaper);
  }
  const bool stopped = reducer.must_stop() && options.algorithm != Algorithm::random;
  {
    const ScopedSharing fresh(testbed.processes, false);
    reducer.record_more_events(true);
  }

  TestCase best = reducer.best();
  const FailurePolicy& policy = policy_for(best.failing);
  // The reduced test is assessed again unless the rules have kept it as the original was. At full
  // size, a bug can be so likely that no schedule tried avoids it.
  const bool is_settled = reducer.oracle().schedule_dependent()
                              ? policy.rules.needs_passing_schedule
                              : !best.scenario.is_reduced();
  const bool schedule_dependent =
      is_settled || testbed.time.is_up()
          ? reducer.oracle().schedule_dependent()
          : ReductionOracle(testbed, best, {.pacing = reducer.baseline().pacing}, reducer.limits())
                .schedule_dependent();
  Reduction reduction{.original = size_of(trace.run),
                      .schedule_dependent = schedule_dependent,
                      .progress = reducer.progress()};
  std::vector<ReductionNote> notes = policy.notes(reducer, trace, schedule_dependent);
  if (const std::optional<std::uint64_t> runs = reducer.runs_of_proof())
    notes.emplace_back(note::NoSmallerSchedule{best.failing.totals.preemptions, *runs});
  if (const std::optional<std::uint64_t> runs = reducer.runs_of_proof_for_calls())
    notes.emplace_back(note::EveryCallIsNeeded{*runs, best.scenario.memory});
  if (stopped) notes.insert(notes.begin(), note::StoppedEarly());
  sharing.reset();
  if (best.failing.is_whole()) {
    // A long run has been replayed for its kept events already.
    const ScopedDeadline unstoppable(testbed.time, std::nullopt);
    try {
      best.failing = replay_exactly(testbed, best.scenario, trace.limits, best.failing,
                                    events_kept_in(best.failing));
    } catch (const Error&) {
      // The candidates have shared a process, and one may have left something behind for the next.
      if (!testbed.processes.isolate_runs()) throw;
      testbed.time.set(options.deadline);
      return reduce(testbed, trace, options);
    }
  }
  testbed.annotator.annotate(best.failing);
  return {{trace.program, trace.seed, best.scenario, trace.limits, std::move(best.failing),
           std::move(reduction)},
          reducer.candidates(),
          stopped,
          reducer.oracle().passes_serially(),
          std::move(notes),
          Reduced::Context{std::move(best.passing), reducer.limits(),
                           reducer.oracle().passes({.ending = Ending::cut}), reducer.work()}};
}

}  // namespace stressmin
