#include "cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "cli/manual.hpp"
#include "cli/option_builder.hpp"
#include "cli/option_values.hpp"
#include "cli/run_options.hpp"
#include "cli/suite/selection.hpp"
#include "os/error.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kMostJobs = 1024;

void add_work_options(OptionBuilder& add, Options& options, const std::string& output_help,
                      const std::string& runs_help, const std::string& time_help) {
  add.text("-o,--output", "FILE", output_help, [&](const std::string& path) {
    if (path.empty()) throw Error("-o needs a file name");
    options.output = path;
  });
  add.number<std::uint64_t>("--seed", options.seed, 0, UINT64_MAX,
                            "The same seed gives the same result (default 1)");
  add.number<std::uint64_t>("--runs", options.runs, 1, INT64_MAX, runs_help);
  add.text("--time", "TIME", time_help,
           [&](const std::string& word) { options.time = parse_duration("--time", word); });
}

void add_settings_options(OptionBuilder& add, Pending& pending) {
  add.text("--settings", "FILE",
           "A TOML file of noise settings, parameters and the program's own primitives",
           [&](const std::string& path) { pending.settings_file = path; });
  const auto take = [&pending](const std::string& flag, const std::string& prefix,
                               const std::string& text) {
    for (Assignment& each : parse_assignments(flag, prefix, text))
      pending.assignments.push_back(std::move(each));
  };
  const auto add_key = [&](const std::string& key, const std::string& kind,
                           const std::string& help) {
    add.text("--" + key, kind, help,
             [=](const std::string& value) { take("--" + key, "noise.", key + '=' + value); });
  };
  add_key("placement", "NAME,...",
          fmt::format("Where noise goes: {}", fmt::join(kPlacementNames, ", ")));
  add_key("seeding", "NAME,...", fmt::format("What it does: {}", fmt::join(kSeedingNames, ", ")));
  add_key("frequency", "N", "How often, from 0 (never) to 1000 (always)");
  add_key("strength", "N", "How many yields, or simulated milliseconds");
  add.texts("--set", "KEY=VALUE,...",
            "Any key of a settings file, as in noise.write.seeding=sleep or parameters.threads=4",
            [=](const std::string& text) { take("--set", "", text); });
}

void add_watch_options(OptionBuilder& add, Watch& watch) {
  add.flag("--watch-memory", watch.memory,
           "See the memory accesses of a program that was built without stressmin");
  add.texts("--watch-library", "NAME",
            "The same for one of its libraries, as in libfoo.so.1, or a path",
            [&](const std::string& name) {
              if (name.empty()) throw Error("--watch-library needs the name of a library");
              watch.libraries.push_back(name);
            });
}

void add_coverage_options(OptionBuilder& add, Options& options) {
  add.text("--coverage", "NAME,...",
           fmt::format("Measure these, or all: {}", fmt::join(kMetricNames, ", ")),
           [&](const std::string& list) {
             for (const std::string& name : CLI::detail::split(list, ',')) {
               const std::size_t index = find_name(kMetricNames, name);
               if (index == kMetricNames.size() && name != "all")
                 throw Error(fmt::format("--coverage does not know '{}'; choose from all, {}", name,
                                         fmt::join(kMetricNames, ", ")));
               options.coverage_options.metrics.bits |=
                   name == "all" ? (1U << kMetricNames.size()) - 1 : 1U << index;
             }
           });
  add.flag("--until-saturated", options.ends_at_saturation,
           "Stop sooner if coverage has stopped growing");
  add.text("--coverage-html", "FILE",
           "Write a page with the curves, and the places never seen contended",
           [&](const std::string& path) { options.coverage_page = path; });
  add.text("--coverage-tasks", "FILE",
           "Write a line for each covered task, to merge those of shards",
           [&](const std::string& path) { options.coverage_tasks = path; });
}

bool starts_from_program(Command command) {
  return command == Command::record || command == Command::run || command == Command::tune ||
         command == Command::test_program;
}

void settle(Options& options, const Pending& pending) {
  if (const std::optional<std::string>& path = pending.settings_file) {
    constexpr std::size_t kMostRead = 1 << 20;
    for (const Assignment& each : parse_settings(read_file(*path, kMostRead), *path))
      assign(options.settings, each);
  }
  for (const Assignment& each : pending.assignments) assign(options.settings, each);
  if (options.settings.has_noise && pending.has_strategy && options.strategy != "noise") {
    throw Error("noise settings are for --strategy noise; leave out either them or --strategy");
  }
  if (options.settings.has_noise || options.command == Command::tune) options.strategy = "noise";
  options.nondeterminism.early_timeouts |=
      options.settings.early_timeouts || options.settings.setting.noise.tampers();
  options.coverage_options.reports_contention = options.coverage_page.has_value();
  if (options.coverage_options.metrics.empty() &&
      (options.ends_at_saturation || options.coverage_page || options.coverage_tasks)) {
    for (const Metric metric :
         {Metric::sync, Metric::du_pairs_star, Metric::avio_star, Metric::hb_pair_star})
      options.coverage_options.metrics.add(metric);
  }
  // A test that fails by a stall, mutated or not, could notice no mutant.
  if (options.command == Command::mutate && !pending.has_stall) options.limits.stall = {};
  if (options.jobs == 0) options.jobs = usable_cores();
  if (options.command == Command::suite || options.command == Command::mutate)
    options.suite.arguments = std::exchange(options.arguments, {});
  if (pending.has_private_files && options.access.real_files)
    throw Error("--private-files and --real-files contradict each other; leave one out");
  if (starts_from_program(options.command) && options.subject.empty() &&
      !options.arguments.empty()) {
    options.is_launcher = true;
    options.subject = options.arguments.front();
    options.arguments.erase(options.arguments.begin());
  }
  options.minimizes = options.command != Command::record;
  options.saves_failures_by_test = options.command == Command::test_program;
  options.tunes = options.command == Command::tune;
  if (!options.tunes) return;
  options.coverage_options = {.metrics = SetOf<Metric>::only(Metric::goldilock_sc),
                              .repeats_itself = true};
  options.keeps_going = true;
}

void add_strategy_options(OptionBuilder& add, Options& options, Pending& pending) {
  add_strategy(add, options, pending);
  add.number<std::uint32_t>("--preemptions", options.preemptions, 0, 1'000'000,
                            "For dfs: stop when all schedules with at most so many are done");
  add.text("--shard", "I/N", "Do only part I, from 1 to N, of the search",
           [&](const std::string& word) { options.shard = parse_shard(word); });
  add.choice("--shape", {"2x1", "2x2", "2x3", "3x1", "3x2", "3x3"}, false,
             "For linearizable: only basic random tests, of so many threads and calls",
             [&](std::size_t index) {
               options.shape = {static_cast<std::uint32_t>(2 + index / 3),
                                static_cast<std::uint32_t>(1 + index % 3)};
             });
  add.flag("--keep-going", options.keeps_going, "Search on, and save each distinct failure");
  add.flag("--suspicions", options.wants_suspicions,
           "List what Eraser, AVIO and GoodLock suspect, which may be wrong");
}

void add_search_options(OptionBuilder& add, Options& options, Pending& pending,
                        const std::string& output_help) {
  add_work_options(add, options, output_help, "Stop the search after this many runs",
                   "Stop the search after this long (10s if --runs is not given either)");
  add.text("--test", "NAME", "Only this STRESS_TEST",
           [&](const std::string& name) { options.test = name; });
  add_run_options(add, options, pending);
}

void add_suppressions(OptionBuilder& add, Options& options) {
  add.texts("--suppressions", "FILE", "Known races and failures, in ThreadSanitizer's format",
            [&](const std::string& path) {
              std::ranges::move(read_suppressions(path), std::back_inserter(options.suppressions));
            });
}

void add_new_suppressions(OptionBuilder& add, Options& options) {
  add.text("--write-suppressions", "FILE",
           "Accept all that is found, and add entries for it to this file",
           [&](const std::string& path) {
             // What is wrong with the file is better said before the search.
             if (std::filesystem::is_regular_file(path))
               std::ranges::move(read_suppressions(path), std::back_inserter(options.suppressions));
             options.new_suppressions = path;
           });
}

void add_sarif(OptionBuilder& add, Options& options) {
  add.text("--sarif", "FILE", "Write a SARIF 2.1.0 report",
           [&](const std::string& path) { options.sarif = path; });
}

void add_minimize_time(OptionBuilder& add, Options& options) {
  add.text("--minimize-time", "TIME",
           "Stop minimizing each failure after this long (default: after a fixed amount of work)",
           [&](const std::string& word) {
             options.minimize_time = parse_duration("--minimize-time", word);
           });
}

void add_jobs(OptionBuilder& add, Options& options) {
  add.number<std::uint32_t>("--jobs", options.jobs, 0, kMostJobs,
                            "Worker processes (default, or 0: one for each core)");
}

void add_reduction_options(OptionBuilder& add, Options& options) {
  add.flag("--shrink-numbers", options.shrinks_numbers,
           "Also lower the numbers in the test's source and arguments, and write NAME.min.patch");
  add.text("--source", "FILE",
           "The file whose numbers may be lowered (default: the one that holds the test)",
           [&](const std::string& path) { options.source = path; });
  add.number<std::uint32_t>("--lookahead", options.lookahead, 0, 1'000'000,
                            "How many of a thread's events guided execution may skip (default 5)");
  add.choice("--algorithm", {"full", "paper", "unguided", "random"}, false,
             "All passes (default), the minimizer paper's two, or one of its baselines",
             [&](std::size_t index) { options.algorithm = static_cast<Algorithm>(index); });
}

void add_cluster_options(CLI::App& app, Options& options) {
  app.add_option("TRACE", options.traces, "Trace files, of any tests and searches")->required();
  OptionBuilder add(app, false);
  add.number<std::uint64_t>("--seed", options.seed, 0, UINT64_MAX,
                            "For the order of reading (default 1)");
  add.flag("--json", options.json, "Print one JSON object and nothing else");
}

void add_mutate_options(OptionBuilder& add, MutateOptions& mutate) {
  add.flag("--list", mutate.only_lists, "Only list the mutants");
  add.text("--only", "REGEX",
           "Only the mutants whose id has a match (default: all outside system headers)",
           [&](const std::string& pattern) { mutate.only = pattern; });
  add.number<std::uint32_t>("--min-score", mutate.least_score, 0, 100,
                            "Exit 1 if the tests notice fewer per cent of the mutants");
}

void add_suite_options(CLI::App& app, Command command, Options& options, Pending& pending) {
  const bool mutates = command == Command::mutate;
  app.add_option("BUILD_DIR|PROGRAM", options.suite.subjects,
                 "A build directory of CMake or Meson, or test programs")
      ->required();
  OptionBuilder add(app, false);
  add_work_options(add, options,
                   "The directory for traces and pages (default stressmin-results, in BUILD_DIR)",
                   mutates ? "Give each mutant this many runs" : "Give each test this many runs",
                   mutates ? "For the whole search (default: 10s for each mutant that survives)"
                           : "For the whole search (default: 10s for each test that has threads)");
  app.get_option("--output")->type_name("DIR");
  add.text("--filter", "REGEX",
           "Only the tests whose name, or whose name in the build, has a match",
           [&](const std::string& pattern) { options.suite.filter = pattern; });
  add.texts("--exclude", "REGEX", "Leave out the tests that have such a match",
            [&](const std::string& pattern) { pending.excluded.push_back(pattern); });
  add.text("--config", "NAME", "Of a CMake build with several (default: the one that is built)",
           [&](const std::string& name) { options.suite.configuration = name; });
  add_suppressions(add, options);
  add_sarif(add, options);
  if (mutates) {
    add_mutate_options(add, options.mutate);
  } else {
    add.text("--junit", "FILE", "Write a JUnit report",
             [&](const std::string& path) { options.suite.junit = path; });
    add_new_suppressions(add, options);
    add_coverage_options(add, options);
    add_minimize_time(add, options);
  }
  add.text("--shard", "I/N",
           fmt::format("Search only part I, from 1 to N, of the {}", mutates ? "mutants" : "tests"),
           [&](const std::string& word) { options.shard = parse_shard(word); });
  add_access_options(add, options, pending);
  add_run_options(add, options, pending);
  add_watch_options(add, options.settings.watch);
  add.text("--settings", "FILE",
           "A TOML file of settings for single tests, noise, parameters and the program's own "
           "primitives",
           [&](const std::string& path) { pending.settings_file = path; });
  add_jobs(add, options);
  add.flag("--json", options.json, "Print one JSON object and nothing else");
}

void add_options(CLI::App& app, Command command, Options& options, Pending& pending) {
  app.callback([&options, command] { options.command = command; });
  if (command == Command::cluster) return add_cluster_options(app, options);
  if (command == Command::suite || command == Command::mutate)
    return add_suite_options(app, command, options, pending);
  const bool searches = starts_from_program(command);
  const bool may_launch = command == Command::record || command == Command::run;
  app.add_option(
         searches ? "PROGRAM" : "TRACE", options.subject,
         searches ? "Best built with stressmin-c++ or stressmin-cc; its own arguments go after --"
                  : "A trace file")
      ->required(!may_launch || options.arguments.empty());
  OptionBuilder add(app, command == Command::test_program);
  if (searches) {
    add_search_options(add, options, pending,
                       command == Command::tune
                           ? "Where to write the settings (default stressmin.toml)"
                           : "Where to write the trace");
    if (command != Command::tune) add_strategy_options(add, options, pending);
    add_watch_options(add, options.settings.watch);
    add_settings_options(add, pending);
    if (command != Command::tune) add_coverage_options(add, options);
  }
  if (command != Command::show && command != Command::reproduce && command != Command::tune)
    add_suppressions(add, options);
  if (may_launch || command == Command::test_program) add_new_suppressions(add, options);
  if (command == Command::run || command == Command::test_program) add_sarif(add, options);
  if (command == Command::reproduce) {
    add.text("-o,--output", "FILE", "Where to write the patch (default NAME.delays.patch)",
             [&](const std::string& path) { options.output = path; });
    add.text("--time", "TIME", "Stop trying delays after this long (default 2m)",
             [&](const std::string& word) { options.time = parse_duration("--time", word); });
  }
  if (may_launch) {
    add.text("--mutant", "ID", "Search this mutant of the program, as in drop-lock@queue.hpp:42",
             [&](const std::string& id) { options.mutant = id; });
  }
  if (command == Command::tune) {
    add.text("--weights", "KEY=N,...",
             "Of the fitness (default coverage=1,warning=1000,error=10000,time=1)",
             [&](const std::string& text) {
               for (Assignment& each : parse_assignments("--weights", "tune.weights.", text))
                 pending.assignments.push_back(std::move(each));
             });
  }
  if (command == Command::minimize) {
    add_work_options(add, options, "Where to write the trace", "Stop after this many candidates",
                     "Stop after this long, and write the best so far");
  }
  if (command == Command::minimize || command == Command::run || command == Command::test_program)
    add_reduction_options(add, options);
  if (command == Command::run || command == Command::test_program) add_minimize_time(add, options);
  if (command == Command::minimize || command == Command::replay || command == Command::reproduce) {
    add.text("--program", "PATH", "The program, if it has moved or was rebuilt",
             [&](const std::string& path) { options.program = path; });
  }
  if (command == Command::replay) {
    add.flag("--gdb", options.gdb,
             "Debug it, from its first critical event; gdb's own arguments go after --");
    add.flag("--unmutated", options.is_unmutated, "Retest a mutant's trace on the program itself");
  }
  if (command == Command::test_program) app.add_option("--check", options.check)->group("");
  if (command == Command::show) {
    add.text("-o,--output", "FILE", "Write to a file",
             [&](const std::string& path) { options.output = path; });
    add.choice("--format", {"text", "events", "html", "perfetto"}, false,
               "What to print (default text)",
               [&](std::size_t index) { options.format = static_cast<Format>(index); });
  } else {
    add_access_options(add, options, pending);
    add_jobs(add, options);
  }
  add.flag("--json", options.json, "Print one JSON object and nothing else");
}

struct CommandText {
  Command command;
  const char* name;
  const char* purpose;
  const char* example;
};

constexpr auto kCommands = std::to_array<CommandText>({
    {Command::record, "record", "Search for a failing run, and write trace.bin",
     "stressmin record ./queue_test --time 1m -- --its-own-flag"},
    {Command::minimize, "minimize", "Shrink a trace, write NAME.min.bin, and print the report",
     "stressmin minimize trace.bin"},
    {Command::run, "run", "Record, then minimize", "stressmin run ./queue_test"},
    {Command::suite, "suite", "Search every test of a CMake or Meson build, or of these programs",
     "stressmin suite build --time 10m --junit results.xml"},
    {Command::mutate, "mutate",
     "Weaken each lock, notify and atomic in turn, and see whether the tests notice",
     "stressmin mutate build --time 5m"},
    {Command::replay, "replay",
     "Run a trace again, event for event; on a rebuilt program, see whether it still fails",
     "stressmin replay trace.min.bin"},
    {Command::reproduce, "reproduce",
     "Write a patch of delays with which the test fails without stressmin",
     "stressmin reproduce trace.min.bin"},
    {Command::show, "show", "Print a trace, without running the program",
     "stressmin show trace.min.bin --format events"},
    {Command::tune, "tune", "Search for the best noise settings, and write stressmin.toml",
     "stressmin tune ./queue_test --time 1m"},
    {Command::cluster, "cluster", "Group failures by their kind and the methods executing",
     "stressmin cluster trace.*.bin"},
    {Command::test_program, "test-program", "Record, minimize and report each STRESS_TEST",
     "./queue_test --test push_pop --time 1m"},
});

}  // namespace

std::optional<Options> parse_options(std::vector<std::string> words) {
  Options options;
  options.jobs = usable_cores();
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    options.arguments.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  Pending pending;
  CLI::App app("Finds a concurrency failure, replays it exactly, and shrinks it.", "stressmin");
  app.set_version_flag("--version", "stressmin " STRESSMIN_VERSION);
  app.footer(
      "Example: stressmin-c++ queue_test.cpp -o queue_test && stressmin run ./queue_test\n"
      "Exit status: 0 no failure, or done; 1 the test failed; 2 stressmin could not do its job");
  app.require_subcommand(1);
  for (const CommandText& text : kCommands) {
    CLI::App& command = *app.add_subcommand(text.name, text.purpose);
    command.footer(std::string("Example: ") + text.example);
    // It is how a program's own main reaches this one, and not for users to type.
    if (text.command == Command::test_program) command.group("");
    add_options(command, text.command, options, pending);
  }
  // The build makes the manual pages in this way.
  if (words.size() == 2 && words.front() == "--write-manual") {
    write_manual_pages(app, words.back());
    return std::nullopt;
  }
  const std::string first = words.empty() ? "" : words.front();
  const bool is_known = std::ranges::count(kCommands, first, &CommandText::name) > 0;
  if (!is_known && !first.starts_with('-')) {
    throw Error((first.empty() ? "no command given" : "there is no command '" + first + "'") +
                "; see stressmin --help");
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) + "; see " +
                (options.subject.empty() || first != "test-program"
                     ? "stressmin " + (is_known ? first + ' ' : "")
                     : options.subject + ' ') +
                "--help");
  }
  settle(options, pending);
  std::ranges::transform(options.settings.tests, std::back_inserter(options.suite.rules),
                         case_rule_of);
  for (const std::string& text : pending.excluded)
    options.suite.rules.push_back(
        {pattern_of("--exclude", text), "--exclude '" + text + "'", true});
  if (options.preemptions && options.strategy != "dfs") {
    throw Error("--preemptions is the bound of an exhaustive search; add --strategy dfs");
  }
  if (options.source && !options.shrinks_numbers)
    throw Error("--source names the file whose numbers are lowered; add --shrink-numbers");
  if (options.mutate.only_lists && options.mutate.least_score)
    throw Error("--list tries no mutant, so there is no score; leave out --list or --min-score");
  if (options.mutant && options.shrinks_numbers)
    throw Error("--shrink-numbers rebuilds the program, and cannot be used with --mutant");
  if (options.gdb && options.json) throw Error("--gdb has no JSON to print; leave out --json");
  if (!starts_from_program(options.command) && !options.gdb && !options.arguments.empty()) {
    throw Error(first + " takes the program's arguments from the trace; leave out what follows --");
  }
  return options;
}

}  // namespace stressmin
