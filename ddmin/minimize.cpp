#include "ddmin/minimize.hpp"

#include <array>

#include "ddmin/cause.hpp"
#include "ddmin/passes.hpp"
#include "replay/divergence.hpp"

namespace stressmin {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Reducer&);
  bool thorough = false;
};

/// A pass is reached only when all before it have nothing more to give, so the dear ones see only
/// small tests.
constexpr auto kPasses = std::to_array<Pass>({
    {"threads", remove_threads},
    {"calls", remove_calls},
    {"preemptions", remove_preemptions},
    {"merge threads", merge_threads},
    {"prefix", move_calls_to_prefix},
    {"observers", move_calls_to_observers},
    {"call pairs", remove_call_pairs},
    {"thread pairs", remove_thread_pairs},
    {"picks", lower_picks},
    {"threads", remove_threads, true},
    {"calls", remove_calls, true},
    {"merge threads", merge_threads, true},
    {"call pairs", remove_call_pairs, true},
    {"prefix", move_calls_to_prefix, true},
    {"fewer preemptions", search_fewer_preemptions},
    {"redraw picks", redraw_picks},
});
constexpr std::size_t kPassesOfThePaper = 2;

/// The paper gives its random baseline as many runs as guided execution took: 29 to 341.
constexpr std::uint64_t kDefaultRandomCandidates = 100;

/// A test with no more events than this has no loop worth marking.
constexpr std::uint64_t kEventsOfAShortTest = 40;

void run_to_fixed_point(Reducer& reducer, std::span<const Pass> passes) {
  for (std::size_t next = 0; next < passes.size() && !reducer.must_stop();) {
    const Complexity before = reducer.complexity();
    reducer.begin_pass(passes[next].name);
    reducer.set_thorough(passes[next].thorough);
    passes[next].run(reducer);
    next = reducer.complexity() < before ? 0 : next + 1;
  }
}

std::vector<std::string> notes_on(const Reducer& reducer, const Trace& trace, bool stopped,
                                  bool schedule_dependent) {
  const RunSize original = size_of(trace.run);
  std::vector<std::string> notes;
  const RunSize size = size_of(reducer.best().failing);
  if (stopped) {
    notes.emplace_back(
        "Minimizing was stopped early. This is the best so far; minimize it to go on.");
  }
  if (reducer.best().failing.failure->kind == FailureKind::race) return notes;
  if (reducer.best().failing.failure->testimony) {
    if (!schedule_dependent)
      notes.emplace_back(
          "These calls go wrong under every schedule tried, even when none overlaps another.");
    return notes;
  }
  if (!schedule_dependent) {
    notes.emplace_back(
        "The test failed under every schedule tried, so this does not look like a concurrency bug. "
        "It was reduced only by where it fails.");
  } else if (!reducer.judge().schedule_dependent()) {
    notes.emplace_back(
        "The full test failed under every schedule tried, so it was reduced only by where it "
        "fails. "
        "Check that what is left is still a fair test.");
  }
  const bool spins = reducer.best().failing.failure->kind == FailureKind::livelock;
  if (original.calls == 0 && size.events > kEventsOfAShortTest && !spins &&
      !trace.program.needs_preload) {
    notes.emplace_back(
        "No call could be removed, because the test marks none. Wrap each operation of a thread's "
        "loop in STRESS_CALL(\"name\") { ... }.");
  }
  const bool nothing_went = original.calls == 0
                                ? size.threads == original.threads && size.threads > 2
                                : size.calls == original.calls && size.calls > 3;
  if (reducer.found_test_rigid() || (nothing_went && reducer.met_wrong_tests())) {
    notes.emplace_back(
        "Removing threads or calls only makes a test that is wrong in itself. If its check "
        "compares with a fixed number, have each call add to the expected result instead, inside "
        "STRESS_QUIET { ... }.");
  }
  return notes;
}

/// Candidates that hang outside any hook are given up on sooner than the original would be.
std::chrono::milliseconds watchdog_for_candidates(const Limits& limits,
                                                  std::chrono::nanoseconds one_run) {
  using namespace std::chrono;
  return std::min(limits.watchdog, std::max(1000ms, ceil<milliseconds>(10 * one_run)));
}

}  // namespace

Minimized minimize(Executor& executor, const Trace& trace, const MinimizeOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  Specimen original{trace.scenario,
                    replay_exactly(executor, trace.scenario, trace.limits, trace.run)};
  Limits limits = trace.limits;
  limits.watchdog = watchdog_for_candidates(limits, std::chrono::steady_clock::now() - start);

  Reducer reducer(executor, std::move(original), limits, options);
  if (options.algorithm == Algorithm::random) {
    reducer.begin_pass("random");
    remove_at_random(
        reducer, options.candidates == UINT64_MAX ? kDefaultRandomCandidates : options.candidates,
        options.seed);
  } else {
    run_to_fixed_point(reducer, std::span(kPasses).first(options.algorithm == Algorithm::full
                                                             ? kPasses.size()
                                                             : kPassesOfThePaper));
  }
  const bool stopped = reducer.must_stop() && options.algorithm != Algorithm::random;

  Specimen best = reducer.best();
  // At full size, a bug can be so likely that no schedule tried avoids it.
  const bool is_race = best.failing.failure->kind == FailureKind::race;
  const bool schedule_dependent =
      (reducer.judge().schedule_dependent() && !is_race && !best.failing.failure->testimony) ||
      Judge(executor, best, reducer.limits()).schedule_dependent();
  Reduction reduction{.original = size_of(trace.run),
                      .schedule_dependent = schedule_dependent,
                      .milestones = reducer.milestones(),
                      .notes = notes_on(reducer, trace, stopped, schedule_dependent)};
  if (options.algorithm == Algorithm::full && reduction.schedule_dependent && !stopped &&
      !is_race) {
    reduction.cause = isolate_cause(executor, best, reducer.limits());
  }
  if (reduction.cause) executor.annotate(reduction.cause->passing);
  Run run = replay_exactly(executor, best.scenario, trace.limits, best.failing);
  executor.annotate(run);
  return {{trace.program, trace.seed, best.scenario, trace.limits, std::move(run),
           std::move(reduction)},
          reducer.candidates()};
}

}  // namespace stressmin
