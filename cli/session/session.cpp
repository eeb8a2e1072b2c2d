#include "cli/session/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/session/own_suppressions.hpp"
#include "cli/session/process_search.hpp"
#include "ddmin/other_schedules.hpp"
#include "ddmin/retest.hpp"
#include "explain/explain.hpp"
#include "explain/report/notes.hpp"
#include "explain/report/results.hpp"
#include "explain/report/warnings.hpp"
#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "replay/divergence.hpp"
#include "search/generate/generator.hpp"
#include "search/known/known_findings.hpp"
#include "trace/event_identity.hpp"
#include "trace/names.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {

using std::chrono::steady_clock;

/// In a search that only --runs limits, a single run may take so long.
constexpr std::chrono::seconds kLongestRun{60};

/// This buys about a second of runs.
constexpr std::uint64_t kEffortNearATrace = 400;

std::vector<std::string> Session::chosen_tests(const std::string& name) {
  if (options_.check) return {*options_.check};
  std::vector<std::string> tests = executor_.list_tests();
  if (!options_.test) return tests;
  if (tests.front().empty()) {
    throw Error(name + " has its own main, so --test has nothing to choose from; leave it out");
  }
  if (std::ranges::count(tests, *options_.test) == 0) {
    throw Error(fmt::format("{} has no test '{}'; it has {}", name, *options_.test,
                            fmt::join(tests, ", ")));
  }
  return {*options_.test};
}

void Session::begin(const std::string& test) {
  executor_.select_test(test);
  start_ = steady_clock::now();
  earlier_runs_ = executor_.runs();
}

Effort Session::effort() const {
  return {executor_.runs() - earlier_runs_,
          std::chrono::duration<double>(steady_clock::now() - start_).count()};
}

std::string Session::title() const { return title_of(executor_.program()); }

std::optional<ObservedCode> Session::observed() const {
  return executor_.program().is_binary() ? std::optional(executor_.observed()) : std::nullopt;
}

bool Session::runs_same_test_as(const Trace& trace) const {
  const Program& program = executor_.program();
  const auto id_of = [](const Program& each) { return each.mutant ? each.mutant->id() : ""; };
  return id_of(program) == id_of(trace.program) && program.test == trace.program.test &&
         program.arguments == trace.program.arguments && program.watch == trace.program.watch &&
         program.environment == trace.program.environment &&
         file_name(program.path) == file_name(trace.program.path);
}

bool Session::is_rebuilt_since(const Trace& trace) {
  if (executor_.program().build_id != trace.program.build_id) return true;
  const auto is_library = [&](const Module& module) {
    return !module.build_id.empty() && (&module != trace.run.modules.data() || program().is_script);
  };
  if (std::ranges::none_of(trace.run.modules, is_library)) return false;
  // Only the loader knows which file it takes for a library now.
  Plan start{trace.scenario, {strategy::Exact()}, trace.limits};
  start.limits.events = 0;
  const std::vector<Module> loaded = executor_.run_for_outcome(start).run.modules;
  return std::ranges::any_of(trace.run.modules, [&](const Module& module) {
    if (!is_library(module)) return false;
    const auto now = std::ranges::find(loaded, file_name(module.path),
                                       [](const Module& each) { return file_name(each.path); });
    return ElfFile(now == loaded.end() ? module.path : now->path).build_id() != module.build_id;
  });
}

Suppressions Session::suppressions() const {
  Suppressions entries = options_.suppressions;
  std::ranges::move(own_suppressions_of(program(), executor_.handshake()),
                    std::back_inserter(entries));
  return entries;
}

bool Session::is_suppressed(const Run& run) const {
  return KnownFindings(suppressions(), options_.new_suppressions.has_value())
      .entry_for_failure(run)
      .has_value();
}

SearchOptions Session::search_options() {
  SearchOptions search{.settings = {options_.strategy, seed(), options_.shard, options_.preemptions,
                                    options_.shape, options_.settings.setting},
                       .generator = make_generator,
                       .runs = options_.runs.value_or(UINT64_MAX),
                       .nondeterminism = options_.nondeterminism,
                       .limits = options_.limits,
                       .coverage_options = options_.coverage_options,
                       .ends_at_saturation = options_.ends_at_saturation,
                       .keeps_going = options_.keeps_going,
                       .needs_threads = options_.needs_threads,
                       .wants_suspicions = options_.wants_suspicions,
                       .suppressions = suppressions(),
                       .accepts_all = options_.new_suppressions.has_value()};
  search.settings.cuts_tails = !options_.runs && options_.coverage_options.metrics.empty();
  search.settings.stops_at_proof =
      options_.stops_at_proof ||
      (search.settings.cuts_tails && (!options_.time || options_.shares_time));
  search.settings.known_length = options_.known_length;
  if (options_.tunes) {
    search.settings.tuning = options_.settings.tuning;
    search.settings.tuning->may_tamper = options_.nondeterminism.early_timeouts;
    search.settings.tuning->parameters = find_open_parameters();
  } else if (!options_.settings.setting.parameters.empty()) {
    find_open_parameters();
  }
  if (options_.time || !options_.runs) {
    search.deadline = steady_clock::now() + options_.time.value_or(kDefaultSearchTime);
  }
  return search;
}

Summary Session::search(const std::function<void(Trace)>& on_failure, Corpus* corpus) {
  SearchOptions search = search_options();
  search.settings.corpus = corpus;
  std::uint64_t failures = 0;
  search.on_finding = [&](ConfirmedFailure confirmed) {
    check_blame(confirmed);
    ++failures;
    on_failure(trace_of(std::move(confirmed), seed()));
  };
  search.on_progress = [&, behaviours = std::uint64_t{0}](const Summary& now) mutable {
    listener_.on_progress(describe_progress(
        title(), now, std::exchange(behaviours, now.reach.behaviours), failures, effort()));
  };
  search.on_warning = [&](const SearchWarning& warning) {
    listener_.on_warning(describe(warning));
  };
  if (search.deadline == Deadline::max()) testbed_.time.set_longest_run(kLongestRun);

  Summary summary = search_processes(executor_, search, saw_threads_);
  testbed_.time.set_longest_run(std::nullopt);
  pass_on_warnings();

  if (failures == 0) check_search_without_failure(summary);
  return summary;
}

Outcome Session::run_as_it_comes() {
  executor_.select_process(0);
  Plan plan{
      {.parameters = options_.settings.setting.parameters}, {strategy::Exact()}, options_.limits};
  plan.limits.pass_rule = {.ends_at_printed_checks = false};
  plan.keeps_all_output = true;
  const ScopedDeadline limited(
      testbed_.time, steady_clock::now() +
                         options_.time.value_or(options_.runs ? kLongestRun : kDefaultSearchTime));
  return executor_.run_for_outcome(std::move(plan));
}

Run Session::sample_run() {
  constexpr std::uint64_t kStepsOfASample = 1 << 17;
  executor_.select_process(0);
  Plan plan{
      {.parameters = options_.settings.setting.parameters}, {strategy::Sampled()}, options_.limits};
  plan.limits.events = kStepsOfASample;
  plan.scenario.pacing.starvation_limit = Pacing::kShortStarvation;
  const ScopedDeadline limited(testbed_.time, steady_clock::now() + kLeastSearchTime * 5);
  Run run = executor_.run(plan).run;
  executor_.annotate(run);
  return run;
}

Survey Session::survey() {
  const ScopedDeadline limited(testbed_.time, steady_clock::now() + kLongestRun);
  const Plan plan{{.parameters = options_.settings.setting.parameters}, {}, options_.limits};
  executor_.select_process(0);
  Survey survey = survey_recorded_runs(testbed_, plan);
  if (const std::set<std::uint32_t> children = executor_.threaded_children(); !children.empty()) {
    executor_.select_process(*children.begin());
    survey.add(survey_recorded_runs(testbed_, plan));
  }
  survey.arrivals = executor_.arrivals();
  return survey;
}

bool Session::fails_along(const Trace& trace) {
  executor_.select_process(trace.program.process);
  Plan plan{trace.scenario, {}, trace.limits};
  plan.limits.events = 2 * trace.run.totals.events + kShortRun;
  return std::ranges::any_of(std::array{schedule_along(trace.run), exact_schedule(trace.run)},
                             [&](const Schedule& schedule) {
                               plan.schedule = schedule;
                               const Outcome outcome = executor_.run(plan);
                               return outcome.ending == Ending::failed &&
                                      same_failure(*trace.run.failure, *outcome.run.failure) &&
                                      !refute(testbed_, plan, outcome);
                             });
}

/// A failure that may be stressmin's own doing must not look like the test's.
void Session::check_blame(const ConfirmedFailure& confirmed) {
  const Failure& failure = *confirmed.run.failure;
  if (failure.kind == FailureKind::race || failure.kind == FailureKind::memory ||
      failure.kind == FailureKind::misuse)
    return;
  if (executor_.any_noticed(Notice::foreign_child_misses_ports)) {
    throw Error("a run failed (" + describe_briefly(failure) +
                "), but it starts a program that was not built with stressmin, and without a "
                "private network that cannot reach the ports that the run has bound");
  }
  const Refusals refusals = executor_.refusals();
  if (refusals.empty()) return;
  const ScopedDeadline enough(testbed_.time, steady_clock::now() + kDefaultSearchTime);
  const TestCase failing{confirmed.scenario, confirmed.run};
  OtherSchedules schedules(testbed_, find_baseline(testbed_, failing, confirmed.limits));
  if (schedules.find_passing_run(failing, confirmed.limits, OtherSchedules::kEffortForTheOriginal))
    return;
  throw Error(fmt::format("every schedule fails ({}), but {}", describe_briefly(failure),
                          fmt::join(describe(refusals), "; and ")));
}

/// A trace is tried without the access that it was made with, unless the user gives that again.
/// It then counts only if it replays exactly, or if nothing was refused.
void Session::check_access(const OutsideAccess& recorded) const {
  const Refusals refusals = executor_.refusals();
  const bool lacks_files = recorded.real_files && !refusals.paths.empty();
  const bool lacks_network =
      recorded.real_network && (!refusals.addresses.empty() || refusals.has_unknown_address);
  if (lacks_files || lacks_network) {
    throw Error(fmt::format("the trace was made with{}, which has to be given again: {}",
                            recorded.options(), describe(refusals).back()));
  }
}

/// A search that has tested nothing must not look like a pass.
void Session::check_search_without_failure(const Summary& summary) {
  if (executor_.any_noticed(Notice::uncontrolled_threads)) {
    throw Error(title() +
                ": no failure was found, but a child process has started threads that stressmin "
                "could not search; run the child's test by itself");
  }
  if (program().is_script && summary.runs > 0 && !executor_.any_noticed(Notice::has_hooks)) {
    throw Error(title() +
                " is a script, and has started no program that was built with stressmin; build "
                "that with stressmin-cc or stressmin-c++, or name it in place of the script");
  }
  if (options_.shape && !summary.generation)
    listener_.on_warning(warning::shape_is_unused(title()));
  if (was_interrupted() && !summary.tuning && !options_.keeps_interrupted_search) {
    throw Error("interrupted after " + counted(effort().runs, "run") + ", with no failure so far");
  }
  if (const std::optional<Generation>& made = summary.generation;
      made && made->skipped > 0 && made->skipped == made->tests) {
    throw Error(title() +
                ": every generated test fails even when its calls are made one by one, so nothing "
                "was tested; see the warning");
  }
  if (summary.runs == 0 && !summary.unfinished)
    listener_.on_warning(
        warning::shard_has_no_runs(title(), options_.shard.index, options_.shard.count));
  if (!saw_threads_ && summary.runs > 0) listener_.on_warning(warning::no_second_thread(title()));
  if (misses_its_mutant()) listener_.on_warning(warning::misses_its_mutant(title()));
}

bool Session::misses_its_mutant() const {
  return program().mutant && !executor_.any_noticed(Notice::mutant_reached);
}

Session::ReductionBudget Session::usual_budget() const {
  return {.deadline = options_.minimize_time ? steady_clock::now() + *options_.minimize_time
                                             : Deadline::max()};
}

Reduced Session::minimize(const Trace& trace, const ReductionBudget& budget) {
  executor_.select_process(trace.program.process);
  const ScopedDeadline limited(testbed_.time, budget.deadline);
  ReduceOptions options{options_.algorithm, options_.lookahead, seed(), budget.candidates,
                        budget.deadline};
  options.on_progress = [&](std::string_view pass, const RunSize& best) {
    listener_.on_progress(describe_progress(pass, best, effort()));
  };
  Reduced reduced = reduce(testbed_, trace, options);
  Reduction& reduction = *reduced.trace.reduction;
  const auto add_note = [&](const std::string& note) {
    if (std::ranges::count(reduction.notes, note) == 0) reduction.notes.push_back(note);
  };
  for (const ReductionNote& note : reduced.notes) add_note(describe(note));

  // Whoever asks for a weaker algorithm or for few candidates is measuring the reducer.
  if (options.algorithm != Algorithm::full || reduced.candidates >= budget.candidates)
    reduced.context.reset();
  explain(testbed_, reduced, seed());
  stamp(reduced.trace);
  return reduced;
}

std::optional<Trace> Session::search_near(Trace trace, Deadline deadline) {
  executor_.select_process(trace.program.process);
  const ScopedDeadline limited(testbed_.time, deadline);
  trace.scenario = {.seed = trace.scenario.seed,
                    .nondeterminism = trace.scenario.nondeterminism,
                    .parameters = trace.scenario.parameters,
                    .pacing = trace.scenario.pacing,
                    .date_seed = trace.scenario.date_seed,
                    .memory = trace.scenario.memory,
                    .stall = trace.scenario.stall};
  std::optional<ConfirmedFailure> confirmed = retest(testbed_, trace);
  if (!confirmed) {
    Plan serial{{.parameters = trace.scenario.parameters}, {strategy::Exact()}, trace.limits};
    serial.limits.events = kMostEventsKept;
    SearchOptions search{
        .settings = {.seed = seed(), .setting = {.parameters = trace.scenario.parameters}},
        .runs = testbed_.costs.affordable_runs(executor_.run_for_outcome(serial).steps,
                                               kEffortNearATrace),
        .deadline = deadline,
        .nondeterminism = trace.scenario.nondeterminism,
        .limits = trace.limits,
        .suppressions = suppressions(),
        .on_finding = [&](ConfirmedFailure found) { confirmed = std::move(found); },
        .on_warning = [](const SearchWarning& /*warning*/) {}};
    stressmin::search(testbed_, search);
  }
  return confirmed ? std::optional(trace_of(std::move(*confirmed), seed())) : std::nullopt;
}

Session::Reproduction Session::reproduce(Trace trace, IfUnchanged if_unchanged) {
  executor_.select_process(trace.program.process);
  if (!is_rebuilt_since(trace) &&
      program().mutant.has_value() == trace.program.mutant.has_value()) {
    trace.program.needs_preload = program().needs_preload;
    const bool lacks_access = trace.program.access.options() != program().access.options();
    if (if_unchanged == IfUnchanged::replay || lacks_access || trace.may_diverge) replay(trace);
    return {std::move(trace)};
  }
  std::optional<ConfirmedFailure> confirmed = retest(testbed_, trace);
  // The races that the trace has gone past have other identities in the new build.
  for (std::vector<std::uint64_t>& tolerated = trace.limits.tolerated_races;
       confirmed && confirmed->run.failure->kind == FailureKind::race &&
       is_suppressed(confirmed->run);
       confirmed = retest(testbed_, trace))
    tolerated.push_back(failing_race_of(confirmed->run).places());
  check_access(trace.program.access);
  if (confirmed) check_blame(*confirmed);
  pass_on_warnings();
  if (!confirmed) return {std::nullopt, Retest::no_longer_fails};
  const bool is_alike = fails_alike_after_rebuild(trace.run, confirmed->run);
  return {trace_of(std::move(*confirmed), trace.seed),
          is_alike ? Retest::still_fails : Retest::fails_in_another_way};
}

void Session::replay(Trace& trace) {
  try {
    trace.run = replay_exactly(testbed_, trace.scenario, trace.limits, trace.run,
                               events_kept_in(trace.run));
  } catch (const Error&) {
    check_access(trace.program.access);
    pass_on_warnings();
    // The program is the same, so a retest that does not find the failure is no sign of a fix.
    std::optional<ConfirmedFailure> confirmed =
        trace.may_diverge ? retest(testbed_, trace) : std::nullopt;
    if (!confirmed || !fails_alike_after_rebuild(trace.run, confirmed->run)) throw;
    check_blame(*confirmed);
    listener_.on_warning(warning::trace_was_retested());
    trace = trace_of(std::move(*confirmed), trace.seed);
  }
  trace.may_diverge = false;
  stamp(trace);
  executor_.annotate(trace.run);
  pass_on_warnings();
}

std::vector<Declaration> Session::find_open_parameters() {
  const std::vector<Parameter>& given = options_.settings.setting.parameters;
  Plan plan{{.parameters = given}, {strategy::Serial()}, options_.limits};
  plan.limits.events = 64 * kMostEventsKept;
  const Run run = executor_.run_for_outcome(std::move(plan)).run;
  for (const Parameter& parameter : given) {
    if (std::ranges::count(run.declarations, parameter.name, &Declaration::name) == 0)
      listener_.on_warning(warning::parameter_is_unused(title(), parameter.name));
  }
  std::vector<Declaration> open;
  for (const Declaration& each : run.declarations) {
    if (std::ranges::count(given, each.name, &Parameter::name) +
                std::ranges::count(open, each.name, &Declaration::name) ==
            0 &&
        each.least <= each.most)
      open.push_back(each);
  }
  return open;
}

Trace Session::trace_of(ConfirmedFailure confirmed, std::uint64_t seed) {
  // Only a race is worth failing on again. Any other failure got there without one.
  confirmed.limits.races_fail_test = confirmed.run.failure->kind == FailureKind::race;
  Trace trace{{}, seed, std::move(confirmed.scenario), confirmed.limits, std::move(confirmed.run)};
  stamp(trace);
  return trace;
}

/// Notes which program the trace is of, which may have moved, and which build of each library.
void Session::stamp(Trace& trace) const {
  trace.program = executor_.program();
  for (Module& module : trace.run.modules) {
    if (!module.system) module.build_id = ElfFile(module.path).build_id();
  }
}

void Session::pass_on_warnings() {
  for (const std::string& warning : executor_.warnings()) listener_.on_warning(warning);
}

}  // namespace stressmin
