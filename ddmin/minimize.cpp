#include "ddmin/minimize.hpp"

#include <array>

#include "ddmin/cause.hpp"
#include "ddmin/passes.hpp"
#include "replay/divergence.hpp"

namespace stressmin {
namespace {

struct Pass {
  /// The tests that it is tried on.
  enum Scope : std::uint8_t {
    any,
    long_or_unmarked,  // those from which few threads and calls can be removed at first
    guidable,          // those whose runs are short enough to be followed event by event
    affordable,        // those whose runs are kept whole and cost little
    thorough,          // the same, with a search near each guide that misses
  };

  std::string_view name;
  void (*run)(Reducer&);
  Scope scope = affordable;
};

/// A pass is reached only when all before it have nothing more to give, so the dear ones see only
/// small tests.
constexpr auto kPasses = std::to_array<Pass>({
    {"windows", build_windows, Pass::long_or_unmarked},
    {"late calls", remove_late_calls, Pass::any},
    {"choices", remove_choices, Pass::any},
    {"threads", remove_threads, Pass::any},
    {"calls", remove_calls},
    {"preemptions", remove_preemptions, Pass::guidable},
    {"merge threads", merge_threads},
    {"prefix", move_calls_to_prefix},
    {"observers", move_calls_to_observers},
    {"call pairs", remove_call_pairs},
    {"thread pairs", remove_thread_pairs},
    {"picks", lower_picks},
    {"threads", remove_threads, Pass::thorough},
    {"calls", remove_calls, Pass::thorough},
    {"merge threads", merge_threads, Pass::thorough},
    {"call pairs", remove_call_pairs, Pass::thorough},
    {"prefix", move_calls_to_prefix, Pass::thorough},
    {"fewer preemptions", search_fewer_preemptions},
    {"windows", build_windows},
    {"redraw picks", redraw_picks},
});

constexpr auto kPassesOfThePaper = std::to_array<Pass>({
    {"threads", remove_threads, Pass::any},
    {"calls", remove_calls},
});

bool applies(const Pass& pass, const Reducer& reducer) {
  if (pass.scope == Pass::long_or_unmarked) return reducer.is_dear() || !reducer.best().has_calls();
  if (pass.scope == Pass::guidable && reducer.best().failing.totals.events <= kLongestToGuide)
    return true;
  return pass.scope == Pass::any || !reducer.is_dear();
}

/// The paper gives its random baseline as many runs as guided execution took: 29 to 341.
constexpr std::uint64_t kDefaultRandomCandidates = 100;

/// A test with no more events than this has no loop worth marking.
constexpr std::uint64_t kEventsOfAShortTest = 40;

void run_to_fixed_point(Reducer& reducer, std::span<const Pass> passes) {
  for (std::size_t next = 0; next < passes.size() && !reducer.must_stop();) {
    const Complexity before = reducer.complexity();
    reducer.begin_pass(passes[next].name);
    reducer.set_thorough(passes[next].scope == Pass::thorough);
    if (applies(passes[next], reducer)) passes[next].run(reducer);
    next = reducer.complexity() < before ? 0 : next + 1;
  }
}

constexpr const char* kStoppedEarly =
    "Minimizing was stopped early. This is the best so far; minimize it to go on.";

std::vector<std::string> notes_on(const Reducer& reducer, const Trace& trace, bool stopped,
                                  bool schedule_dependent) {
  const RunSize original = size_of(trace.run);
  std::vector<std::string> notes;
  const RunSize size = size_of(reducer.best().failing);
  if (stopped) notes.emplace_back(kStoppedEarly);
  if (reducer.best().failing.failure->kind == FailureKind::race) return notes;
  if (reducer.best().failing.failure->testimony) {
    if (!schedule_dependent)
      notes.emplace_back(
          "These calls go wrong under every schedule tried, even when none overlaps another.");
    return notes;
  }
  const std::uint64_t tried = reducer.judge().schedules_tried();
  const std::string none_passed =
      "No passing schedule was found in " + std::to_string(tried) + " runs";
  if (!reducer.judge().schedule_dependent() && tried > 0) {
    notes.push_back(
        !reducer.best().has_calls() ? none_passed + ", so only the schedule was simplified."
        : schedule_dependent        ? none_passed +
                                   " of the full test, so it was reduced only by where it fails. "
                                   "Check that what is left is still a fair test."
                             : none_passed + ", so the test was reduced only by where it fails.");
  }
  if (reducer.baseline().ending == Ending::cut) {
    notes.push_back(
        "No passing run was followed to its end: one without preemptions had not failed after " +
        std::to_string(reducer.baseline().run.totals.events) + " steps.");
  }
  const bool spins = reducer.best().failing.failure->kind == FailureKind::livelock;
  if (original.calls == 0 && size.events > kEventsOfAShortTest && !spins &&
      !trace.program.needs_preload) {
    notes.emplace_back(
        "No call could be removed, because the test marks none. Wrap each operation of a thread's "
        "loop in STRESS_CALL(\"name\") { ... }.");
  }
  const bool nothing_went = size.calls == original.calls && size.calls > 3;
  if (reducer.found_test_rigid() || (nothing_went && reducer.met_wrong_tests())) {
    notes.emplace_back(
        "The smaller tests that were tried fail even when their calls are made one by one. If the "
        "check compares with a fixed number, have each call add to the expected result instead, "
        "inside STRESS_QUIET { ... }.");
  }
  return notes;
}

/// Candidates that hang outside any hook are given up on sooner than the original would be.
std::chrono::milliseconds watchdog_for_candidates(const Limits& limits,
                                                  std::chrono::nanoseconds one_run) {
  using namespace std::chrono;
  return std::min(limits.watchdog, std::max(1000ms, ceil<milliseconds>(10 * one_run)));
}

/// The result when the time has run out before any candidate could be tried.
Trace unchanged(Trace trace) {
  if (!trace.reduction)
    trace.reduction = {.original = size_of(trace.run), .schedule_dependent = false};
  if (std::ranges::count(trace.reduction->notes, kStoppedEarly) == 0)
    trace.reduction->notes.emplace_back(kStoppedEarly);
  return trace;
}

}  // namespace

Minimized minimize(Executor& executor, const Trace& trace, const MinimizeOptions& options) {
  const ScopedDeadline limited(executor, options.deadline);
  const auto start = std::chrono::steady_clock::now();
  std::optional<Run> replayed =
      try_to_replay(executor, trace.scenario, trace.limits, trace.run,
                    windows_for(trace.run.totals.events, trace.run.interruptions));
  if (!replayed) return {unchanged(trace)};
  Limits limits = trace.limits;
  limits.watchdog = watchdog_for_candidates(limits, std::chrono::steady_clock::now() - start);

  Reducer reducer(executor, {trace.scenario, std::move(*replayed)}, limits, options);
  if (executor.is_out_of_time()) return {unchanged(trace)};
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
  reducer.record_windows(true);

  Specimen best = reducer.best();
  // At full size, a bug can be so likely that no schedule tried avoids it.
  const bool is_race = best.failing.failure->kind == FailureKind::race;
  const bool is_settled = reducer.judge().schedule_dependent()
                              ? !is_race && !best.failing.failure->testimony
                              : !best.scenario.is_reduced();
  const bool schedule_dependent =
      is_settled || executor.is_out_of_time()
          ? reducer.judge().schedule_dependent()
          : Judge(executor, best, {.pacing = reducer.baseline().pacing}, reducer.limits())
                .schedule_dependent();
  Reduction reduction{.original = size_of(trace.run),
                      .schedule_dependent = schedule_dependent,
                      .milestones = reducer.milestones(),
                      .notes = notes_on(reducer, trace, stopped, schedule_dependent)};
  if (options.algorithm == Algorithm::full && schedule_dependent && !is_race &&
      !executor.is_out_of_time() && reducer.candidates() < options.candidates) {
    reduction.cause = isolate_cause(executor, reducer.judge(), best, reducer.limits());
  }
  if (reduction.cause) executor.annotate(reduction.cause->passing);
  if (best.failing.is_whole()) {
    // A long run has been replayed for its windows already.
    const ScopedDeadline unstoppable(executor, std::nullopt);
    best.failing = replay_exactly(executor, best.scenario, trace.limits, best.failing,
                                  windows_of(best.failing));
  }
  executor.annotate(best.failing);
  return {{trace.program, trace.seed, best.scenario, trace.limits, std::move(best.failing),
           std::move(reduction)},
          reducer.candidates(),
          stopped};
}

}  // namespace stressmin
