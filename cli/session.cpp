#include "cli/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ddmin/retest.hpp"
#include "generate/generator.hpp"
#include "replay/divergence.hpp"
#include "report/wording.hpp"
#include "symbols/elf_file.hpp"
#include "trace/error.hpp"

namespace stressmin {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kDefaultSearchTime{10};

/// In a search that only --runs limits, a single run may take so long.
constexpr std::chrono::seconds kLongestRun{60};

std::vector<std::string> Session::chosen_tests() {
  if (options_.check) return {*options_.check};
  std::vector<std::string> tests = executor_.list_tests();
  if (!options_.test) return tests;
  if (tests.front().empty()) {
    throw Error(options_.subject +
                " has its own main, so --test has nothing to choose from; leave it out");
  }
  if (std::ranges::count(tests, *options_.test) == 0) {
    throw Error(fmt::format("{} has no test '{}'; it has {}", options_.subject, *options_.test,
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

std::optional<Survey> Session::survey() const {
  return executor_.program().is_binary() ? std::optional(executor_.survey()) : std::nullopt;
}

bool Session::runs_same_test_as(const Trace& trace) const {
  const Program& program = executor_.program();
  return program.test == trace.program.test && program.arguments == trace.program.arguments &&
         program.watch == trace.program.watch &&
         file_name(program.path) == file_name(trace.program.path);
}

bool Session::is_rebuilt_since(const Trace& trace) {
  if (executor_.program().build_id != trace.program.build_id) return true;
  const auto is_library = [&](const Module& module) {
    return !module.build_id.empty() && &module != trace.run.modules.data();
  };
  if (std::ranges::none_of(trace.run.modules, is_library)) return false;
  // Only the loader knows which file it takes for a library now.
  Plan start{trace.scenario, {.strategy = Strategy::exact}, trace.limits};
  start.limits.events = 0;
  const std::vector<Module> loaded = executor_.probe(start).run.modules;
  return std::ranges::any_of(trace.run.modules, [&](const Module& module) {
    if (!is_library(module)) return false;
    const auto now = std::ranges::find(loaded, file_name(module.path),
                                       [](const Module& each) { return file_name(each.path); });
    return ElfFile(now == loaded.end() ? module.path : now->path).build_id() != module.build_id;
  });
}

Summary Session::search(const std::function<void(Trace)>& on_failure) {
  SearchOptions search{.settings = {options_.strategy, seed(), options_.shard, options_.preemptions,
                                    options_.shape, options_.settings.setting},
                       .generator = make_generator,
                       .runs = options_.runs.value_or(UINT64_MAX),
                       .liberties = options_.liberties,
                       .limits = options_.limits,
                       .gauges = options_.gauges,
                       .ends_at_saturation = options_.ends_at_saturation,
                       .keeps_going = options_.keeps_going,
                       .wants_suspicions = options_.wants_suspicions};
  if (options_.command == Command::tune) {
    search.settings.tuning = options_.settings.tuning;
    search.settings.tuning->may_tamper = options_.liberties.early_timeouts;
    search.settings.tuning->parameters = find_open_parameters();
  } else if (!options_.settings.setting.parameters.empty()) {
    find_open_parameters();
  }
  if (options_.time || !options_.runs) {
    search.deadline = steady_clock::now() + options_.time.value_or(kDefaultSearchTime);
  }
  std::uint64_t failures = 0;
  search.on_finding = [&](Finding finding) {
    ++failures;
    on_failure(trace_of(std::move(finding), seed()));
  };
  search.on_progress = [&, last = Summary()](const Summary& now) mutable {
    const Effort spent = effort();
    if (now.tuning && !now.tuning->generations.empty()) {
      return console_.show_progress(
          fmt::format("{}: generation {}, best fitness {:.3g}, {} ({})", title(),
                      now.tuning->generations.size(), now.tuning->fitness,
                      counted(failures, "distinct failure"), describe(spent)));
    }
    console_.show_progress(fmt::format(
        "{}: {}, {}/s, {} (+{}){}", title(), describe(spent),
        grouped(static_cast<std::uint64_t>(static_cast<double>(spent.runs) / spent.seconds)),
        counted(now.behaviours, "behaviour"), now.behaviours - std::exchange(last, now).behaviours,
        failures == 0 ? "" : ", " + counted(failures, "failure")));
  };
  search.on_warning = [&](const std::string& warning) { console_.warn(warning); };
  if (search.deadline == Deadline::max()) executor_.set_longest_run(kLongestRun);
  Summary summary = stressmin::search(executor_, search);
  executor_.set_longest_run(std::nullopt);
  pass_on_warnings();
  const bool saw_threads = executor_.take_saw_threads();
  if (options_.shape && !summary.generation && failures == 0)
    console_.warn(title() + ": --shape applies only to a linearizable");
  if (failures > 0) return summary;
  if (interrupted() && !summary.tuning) {
    throw Error("interrupted after " + counted(effort().runs, "run") + ", with no failure so far");
  }
  if (const std::optional<Generation>& made = summary.generation;
      made && made->skipped > 0 && made->skipped == made->tests) {
    throw Error(title() +
                ": every generated test fails even when its calls are made one by one, so nothing "
                "was tested; see the warning");
  }
  if (summary.runs == 0 && !summary.unfinished) {
    console_.warn(fmt::format("{}: shard {}/{} has none of the runs, so it has tested nothing",
                              title(), options_.shard.index + 1, options_.shard.count));
  }
  if (!saw_threads && summary.runs > 0) {
    console_.warn(title() + ": no second thread ever ran, so there was nothing to schedule");
  }
  return summary;
}

Minimized Session::minimize(const Trace& trace) {
  MinimizeOptions minimize{
      .algorithm = options_.algorithm, .lookahead = options_.lookahead, .seed = seed()};
  if (options_.command == Command::minimize) {
    minimize.candidates = options_.runs.value_or(UINT64_MAX);
    if (options_.time) minimize.deadline = start_ + *options_.time;
  } else if (options_.minimize_time) {
    minimize.deadline = steady_clock::now() + *options_.minimize_time;
  }
  minimize.on_progress = [&](std::string_view pass, const RunSize& best) {
    console_.show_progress(
        fmt::format("minimizing ({}): {}; {}", pass, describe(best), describe(effort())));
  };
  Minimized minimized = stressmin::minimize(executor_, trace, minimize);
  stamp(minimized.trace);
  return minimized;
}

void Session::replay(Trace& trace) {
  const std::uint64_t fingerprint = fingerprint_of(trace.run);
  trace.run =
      replay_exactly(executor_, trace.scenario, trace.limits, trace.run, windows_of(trace.run));
  // A trace of an older format may have been followed only as a guide.
  if (trace.reduction && fingerprint_of(trace.run) != fingerprint) trace.reduction->cause.reset();
  stamp(trace);
  executor_.annotate(trace.run);
  pass_on_warnings();
}

std::optional<Trace> Session::retest(const Trace& trace) {
  std::optional<Finding> finding = stressmin::retest(executor_, trace);
  pass_on_warnings();
  if (!finding) return std::nullopt;
  return trace_of(std::move(*finding), trace.seed);
}

std::vector<Declaration> Session::find_open_parameters() {
  const std::vector<Parameter>& given = options_.settings.setting.parameters;
  Plan plan{{.parameters = given}, {.strategy = Strategy::serial}, options_.limits};
  plan.limits.events = 64 * kMostEventsKept;
  const Run run = executor_.probe(std::move(plan)).run;
  for (const Parameter& parameter : given) {
    if (std::ranges::count(run.declarations, parameter.name, &Declaration::name) == 0)
      console_.warn(title() + " has not asked for the parameter " + parameter.name);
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

Trace Session::trace_of(Finding finding, std::uint64_t seed) {
  // Only a race is worth failing on again. Any other failure got there without one.
  finding.limits.races_fail_test = finding.run.failure->kind == FailureKind::race;
  Trace trace{{}, seed, std::move(finding.scenario), finding.limits, std::move(finding.run)};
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
  for (const std::string& warning : executor_.warnings()) console_.warn(warning);
}

}  // namespace stressmin
