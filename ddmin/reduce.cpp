#include "ddmin/reduce.hpp"

#include <array>
#include <set>

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"

namespace stressmin {
namespace {

struct Pass {
  enum Kind : std::uint8_t {
    bisection,  // It ends after a few runs.
    removal,    // It goes on for as long as it gains, and is thorough after the first round.
    search,     // It has its allowance, and no more.
  };

  std::string_view name;
  void (*run)(Reducer&);
  Kind kind;
  bool needs_events = false;  // all of those of the best run
};

/// The cheap and large gains come first.
constexpr auto kPasses = std::to_array<Pass>({
    {"bulk", remove_in_bulk, Pass::bisection},
    {"stall", lower_stall, Pass::bisection},
    {"point of no return", find_point_of_no_return, Pass::bisection},
    {"holds", build_holds, Pass::search},
    {"places", narrow_places, Pass::search},
    {"weak choices", remove_weak_choices, Pass::search},
    {"threads", remove_threads, Pass::removal},
    {"calls", remove_calls, Pass::removal, true},
    {"preemptions", remove_preemptions, Pass::search},
    {"moves", move_calls, Pass::removal, true},
    {"pairs", remove_pairs, Pass::removal, true},
    {"picks", lower_picks, Pass::search, true},
    {"redraw picks", redraw_picks, Pass::search, true},
    {"restart", restart_with_less, Pass::search, true},
    {"walk", walk_to_fewer_preemptions, Pass::search, true},
});
constexpr Pass kProofs = {"proofs", prove_minimal, Pass::bisection, true};

/// The name of the last step of a reduction that has not come to its end.
constexpr std::string_view kStopped = "stopped";

constexpr std::uint64_t kWorkOfAGuidedEvent = 25;

/// The paper gives its random baseline as many runs as guided execution took: 29 to 341.
constexpr std::uint64_t kDefaultRandomCandidates = 100;

/// A candidate need not go on for much longer than the best run has.
std::uint64_t work_of_a_candidate(const Reducer& reducer) {
  return reducer.work_of_a_run() /
         (1 + reducer.steps_of_a_run() / (4 * (reducer.complexity().events + budget::kSlack)));
}

/// Without calls to take away, most is to be won by holds, and least by removals. Those seldom keep
/// a failure that depends on many preemptions.
std::uint64_t allowance_of(const Reducer& reducer, const Pass& pass, std::uint32_t round) {
  const Complexity& best = reducer.complexity();
  const std::uint64_t candidate = work_of_a_candidate(reducer);
  const std::uint64_t usual = budget::allowance(round, candidate);
  if (best.calls > 0) return usual;
  if (best.preemptions > kFewPreemptions) return pass.kind == Pass::removal ? usual / 8 : usual;
  if (pass.run == build_holds) return round > 0 && best.preemptions > 1 ? 2 * usual : usual;
  return budget::allowance(round / 2, candidate);
}

/// Returns whether a removal that misses is to be followed by a search. In the least of tests only
/// a thread that is not of a `stress` may still go.
bool is_worth_a_search(const Reducer& reducer) {
  const Complexity& best = reducer.complexity();
  if (best.calls == 0) return best.preemptions <= kFewPreemptions;
  return !budget::is_least(best) ||
         std::ranges::count(reducer.best().threads(), kNone, &ThreadRecord::role) > 0;
}

/// Returns whether the pass would do more with a larger allowance.
bool run_pass(Reducer& reducer, const Pass& pass, std::uint32_t round) {
  if (reducer.is_spent() || (pass.needs_events && !reducer.best().failing.is_whole())) return false;
  const bool removes = pass.kind == Pass::removal;
  const Complexity& best = reducer.complexity();
  const std::uint64_t work = allowance_of(reducer, pass, round);
  if (removes && best.calls == 0 && work < kWorkOfAGuidedEvent * best.events) return true;
  const bool may_search = removes && is_worth_a_search(reducer);
  reducer.begin_pass(pass.name, {pass.kind == Pass::bisection ? kUnlimited : work, removes});
  pass.run(reducer);
  if (may_search && round > 0 && reducer.has_allowance()) {
    reducer.begin_pass(pass.name, {work, true, true});
    pass.run(reducer);
  }
  return !reducer.has_allowance() || (may_search && round == 0);
}

bool is_large_gain(const Complexity& before, const Complexity& after) {
  return after.size_of_test() < before.size_of_test() ||
         (after.deviations < before.deviations && 3 * after.deviations <= 2 * before.deviations);
}

bool is_gain(const Complexity& before, Complexity after) {
  after.switches = before.switches;
  after.length = before.length;
  after.events = before.events;
  return after < before;
}

/// Each round gives every pass twice the allowance of the round before, so that no pass has to know
/// what it can afford. After a large gain the rounds begin again.
void run_rounds(Reducer& reducer) {
  for (std::uint32_t round = 0; !reducer.is_spent();) {
    const Complexity before = reducer.complexity();
    bool has_more = false;
    const bool has_gained_much = std::ranges::any_of(kPasses, [&](const Pass& pass) {
      has_more |= run_pass(reducer, pass, round);
      return pass.run != find_point_of_no_return && is_large_gain(before, reducer.complexity());
    });
    if (has_gained_much) {
      round = 0;
    } else if (has_more && round + 1 < budget::rounds(reducer.complexity())) {
      ++round;
    } else if (!is_gain(before, reducer.complexity())) {
      const Complexity last = reducer.complexity();
      run_pass(reducer, kProofs, round);
      if (!is_gain(last, reducer.complexity())) return;
      round = 0;
    }
  }
}

/// The minimizer paper's two passes, until neither gets further.
void run_paper(Reducer& reducer) {
  for (Complexity before; before != reducer.complexity() && !reducer.is_spent();) {
    before = reducer.complexity();
    const Reducer::Allowance allowance{
        budget::allowance(budget::kMostRounds, reducer.work_of_a_run()), true};
    reducer.begin_pass("threads", allowance);
    remove_threads(reducer);
    if (reducer.complexity() != before || !reducer.best().failing.is_whole()) continue;
    reducer.begin_pass("calls", allowance);
    remove_calls(reducer);
  }
}

/// Returns when the passes have to end, so that there is time to record the result and explain it.
Deadline end_of_passes(const ReduceOptions& options, std::chrono::nanoseconds one_run) {
  if (options.deadline == Deadline::max() || options.algorithm != Algorithm::full)
    return options.deadline;
  const auto left = options.deadline - std::chrono::steady_clock::now();
  return options.deadline -
         std::max<std::chrono::nanoseconds>(left / budget::kShareOfTheCause, one_run);
}

/// A thread may also be preempted in favour of one whose sleep it outlasts.
bool holds_a_thread(const Run& run, const Choice& choice) {
  return choice.kind == Choice::Kind::preemption ||
         (choice.kind == Choice::Kind::timeout && run.stall.thread != kNone &&
          choice.step == run.stall.step && choice.thread == run.threads[run.stall.thread].key);
}

/// Returns what a report needs of the run: its events, and the arrivals at which it holds threads.
KeptEvents kept_for_report(const Run& run) {
  KeptEvents kept = events_to_keep(run.totals.events, run.interruptions);
  std::set<StackHash> stops;
  for (const Choice& choice : run.choices) {
    if (holds_a_thread(run, choice) && stops.insert(choice.stack_hash).second)
      kept.counted_places.push_back(location_of(run, choice.stack_hash));
  }
  std::ranges::sort(kept.counted_places);
  return kept;
}

std::vector<ReducedHold> holds_of(const Run& run) {
  std::vector<ReducedHold> holds;
  for (const Choice& choice : run.choices) {
    if (holds_a_thread(run, choice))
      holds.push_back({choice.thread, choice.stack_hash, choice.arrival});
  }
  return holds;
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
  const std::chrono::nanoseconds one_run = std::chrono::steady_clock::now() - start;
  Limits limits = trace.limits;
  limits.watchdog = watchdog_for_candidates(limits, one_run);

  std::optional<ScopedSharing> sharing(std::in_place, testbed.processes, true);
  ReduceOptions own = options;
  // A reduction that takes over from one that was stopped must not repeat its tries.
  if (trace.reduction && !trace.reduction->progress.empty() &&
      trace.reduction->progress.back().pass == kStopped)
    own.seed = mix(own.seed, trace.reduction->progress.back().candidates);
  Reducer reducer(testbed, {trace.scenario, std::move(*replayed)}, limits, own);
  if (testbed.time.is_up()) return unchanged(trace);
  testbed.time.set(end_of_passes(options, one_run));
  if (options.algorithm == Algorithm::random) {
    reducer.begin_pass("random", {});
    remove_at_random(
        reducer, options.candidates == UINT64_MAX ? kDefaultRandomCandidates : options.candidates,
        options.seed);
  } else if (options.algorithm == Algorithm::full) {
    run_rounds(reducer);
  } else {
    run_paper(reducer);
  }
  const bool stopped = reducer.is_spent() && options.algorithm != Algorithm::random;
  testbed.time.set(options.deadline);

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
  if (stopped)
    reduction.progress.push_back(
        {std::string(kStopped), reducer.candidates(), size_of(best.failing)});
  std::vector<ReductionNote> notes = policy.notes(reducer, trace, schedule_dependent);
  if (const std::optional<std::uint64_t> runs = reducer.runs_of_proof())
    notes.emplace_back(note::NoSmallerSchedule{best.failing.totals.preemptions, *runs});
  if (const std::optional<std::uint64_t> runs = reducer.runs_of_proof_for_calls())
    notes.emplace_back(note::EveryCallIsNeeded{*runs, best.scenario.memory});
  if (stopped) notes.insert(notes.begin(), note::StoppedEarly());
  sharing.reset();
  try {
    // A run that is kept whole is short enough to be waited for.
    const ScopedDeadline last(
        testbed.time, best.failing.is_whole() ? std::nullopt : std::optional(options.deadline));
    if (std::optional<Run> again = try_to_replay(testbed, best.scenario, trace.limits, best.failing,
                                                 kept_for_report(best.failing)))
      best.failing = std::move(*again);
  } catch (const Error&) {
    // The candidates have shared a process, and one may have left something behind for the next.
    if (!testbed.processes.isolate_runs()) throw;
    return reduce(testbed, trace, options);
  }
  reduction.holds = holds_of(best.failing);
  testbed.annotator.annotate(best.failing);
  return {
      {trace.program, trace.seed, best.scenario, trace.limits, std::move(best.failing),
       std::move(reduction)},
      reducer.candidates(),
      stopped,
      reducer.oracle().passes_serially(),
      std::move(notes),
      Reduced::Context{std::move(best.passing), reducer.limits(),
                       reducer.oracle().passes({.ending = Ending::cut}), reducer.work_of_a_run()}};
}

}  // namespace stressmin
