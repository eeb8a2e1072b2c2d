#include "cli/options.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <map>

#include "trace/error.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kMostJobs = 1024;

std::uint32_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0
             ? static_cast<std::uint32_t>(CPU_COUNT(&cores))
             : 1;
}

std::chrono::nanoseconds parse_duration(const std::string& flag, const std::string& text) {
  const std::map<std::string_view, double> seconds_per_unit = {
      {"ms", 1e-3}, {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  constexpr double kLongest = 1e9;
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const auto unit = seconds_per_unit.find({rest, end});
  if (error != std::errc() || unit == seconds_per_unit.end() ||
      !(number > 0 && number * unit->second < kLongest)) {
    throw Error(flag + " needs a time such as 500ms, 30s, 5m or 2h, not '" + text + "'");
  }
  return std::chrono::ceil<std::chrono::nanoseconds>(
      std::chrono::duration<double>(number * unit->second));
}

Shard parse_shard(const std::string& text) {
  Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
  if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end ||
      shard.index == 0 || shard.index > shard.count) {
    throw Error("--shard needs I/N with I from 1 to N, such as 2/8, not '" + text + "'");
  }
  --shard.index;
  return shard;
}

/// Adds options to one command. For a test program, each can also be set by a STRESSMIN_ variable.
class Adder {
 public:
  Adder(CLI::App& command, bool reads_environment)
      : command_(command), reads_environment_(reads_environment) {}

  void text(const std::string& flag, const std::string& kind, const std::string& help,
            const std::function<void(const std::string&)>& store) {
    finish(command_.add_option_function<std::string>(flag, store, help)->type_name(kind));
  }

  template <class Number, class Target>
  void number(const std::string& flag, Target& target, Number least, Number most,
              const std::string& help) {
    text(flag, "N", help, [=, &target](const std::string& word) {
      Number value = 0;
      const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), value);
      if (error != std::errc() || *rest != '\0' || value < least || value > most) {
        throw Error(flag + " needs a whole number from " + std::to_string(least) + " to " +
                    std::to_string(most) + ", not '" + word + "'");
      }
      target = value;
    });
  }

  /// A comma-separated list of names, or with `several` false just one.
  void choice(const std::string& flag, const std::vector<std::string>& names, bool several,
              const std::string& help, const std::function<void(std::size_t)>& store) {
    text(flag, fmt::to_string(fmt::join(names, several ? "," : "|")), help,
         [=](const std::string& word) {
           for (const std::string& name :
                several ? CLI::detail::split(word, ',') : std::vector{word}) {
             const auto found = std::ranges::find(names, name);
             if (found == names.end()) {
               throw Error(fmt::format("{} does not know '{}'; choose from {}", flag, name,
                                       fmt::join(names, ", ")));
             }
             store(static_cast<std::size_t>(found - names.begin()));
           }
         });
  }

  void flag(const std::string& name, bool& target, const std::string& help) {
    finish(command_.add_flag(name, target, help));
  }

 private:
  void finish(CLI::Option* option) const {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    if (!reads_environment_) return;
    std::string variable = "STRESSMIN_" + option->get_lnames().front();
    std::ranges::transform(variable, variable.begin(), [](unsigned char c) {
      return c == '-' ? '_' : static_cast<char>(std::toupper(c));
    });
    option->envname(variable);
  }

  CLI::App& command_;
  bool reads_environment_;
};

void add_work_options(Adder& add, Options& options, const std::string& runs_help,
                      const std::string& time_help) {
  add.text("-o,--output", "FILE", "Where to write the trace", [&](const std::string& path) {
    if (path.empty()) throw Error("-o needs a file name");
    options.output = path;
  });
  add.number<std::uint64_t>("--seed", options.seed, 0, UINT64_MAX,
                            "The same seed gives the same result (default 1)");
  add.number<std::uint64_t>("--runs", options.runs, 1, INT64_MAX, runs_help);
  add.text("--time", "TIME", time_help,
           [&](const std::string& word) { options.time = parse_duration("--time", word); });
}

void add_search_options(Adder& add, Options& options) {
  add_work_options(add, options, "Stop the search after this many runs",
                   "Stop the search after this long (10s if --runs is not given either)");
  add.text("--test", "NAME", "Only this STRESS_TEST",
           [&](const std::string& name) { options.test = name; });
  std::vector<std::string> strategies;
  for (const NamedStrategy& strategy : all_strategies()) strategies.emplace_back(strategy.name);
  add.choice("--strategy", strategies, false, "How to schedule (default auto)",
             [&](std::size_t index) { options.strategy = all_strategies()[index].name; });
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
  add.choice(
      "--fail-on", {"race", "timeout"}, true,
      "Count a data race, or a run that the watchdog ends, as a failure", [&](std::size_t index) {
        (index == 0 ? options.limits.races_fail_test : options.limits.watchdog_fails_test) = true;
      });
  add.text("--watchdog", "TIME", "How long the test may go without reaching a hook (default 5s)",
           [&](const std::string& word) {
             options.limits.watchdog =
                 std::chrono::ceil<std::chrono::milliseconds>(parse_duration("--watchdog", word));
           });
  add.flag("--spurious-wakeups", options.liberties.spurious_wakeups,
           "Let waits return without a notify");
  add.flag("--spurious-cas", options.liberties.spurious_cas_failures,
           "Let compare_exchange_weak fail without a reason");
  add.flag("--early-timeouts", options.liberties.early_timeouts,
           "Let sleeps and timeouts end while other threads could run");
}

void add_reduction_options(Adder& add, Options& options) {
  add.number<std::uint32_t>("--lookahead", options.lookahead, 0, 1'000'000,
                            "How many of a thread's events guided execution may skip (default 5)");
  add.choice("--algorithm", {"full", "paper", "unguided", "random"}, false,
             "All passes (default), the minimizer paper's two, or one of its baselines",
             [&](std::size_t index) { options.algorithm = static_cast<Algorithm>(index); });
}

void add_cluster_options(CLI::App& app, Options& options) {
  app.add_option("TRACE", options.traces, "Trace files, of any tests and searches")->required();
  Adder add(app, false);
  add.number<std::uint64_t>("--seed", options.seed, 0, UINT64_MAX,
                            "For the order of reading (default 1)");
  add.flag("--json", options.json, "Print one JSON object and nothing else");
}

void add_options(CLI::App& app, Command command, Options& options) {
  app.callback([&options, command] { options.command = command; });
  if (command == Command::cluster) return add_cluster_options(app, options);
  const bool searches =
      command == Command::record || command == Command::run || command == Command::test_program;
  app.add_option(searches ? "PROGRAM" : "TRACE", options.subject,
                 searches
                     ? "Built with stressmin-c++ or stressmin-cc; its own arguments go after --"
                     : "A trace file")
      ->required();
  Adder add(app, command == Command::test_program);
  if (searches) add_search_options(add, options);
  if (command == Command::minimize) {
    add_work_options(add, options, "Stop after this many candidates",
                     "Stop after this long, and write the best so far");
  }
  if (command == Command::minimize || (searches && command != Command::record))
    add_reduction_options(add, options);
  if (command == Command::minimize || command == Command::replay) {
    add.text("--program", "PATH", "The program, if it has moved or was rebuilt",
             [&](const std::string& path) { options.program = path; });
  }
  if (command == Command::replay) {
    add.flag("--gdb", options.gdb,
             "Debug it, from its first critical event; gdb's own arguments go after --");
  }
  if (command == Command::test_program) app.add_option("--check", options.check)->group("");
  if (command == Command::show) {
    add.text("-o,--output", "FILE", "Write to a file",
             [&](const std::string& path) { options.output = path; });
    add.choice("--format", {"text", "events", "html", "perfetto"}, false,
               "What to print (default text)",
               [&](std::size_t index) { options.format = static_cast<Format>(index); });
  } else {
    add.number<std::uint32_t>("--jobs", options.jobs, 1, kMostJobs,
                              "Worker processes (default: one for each core)");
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
    {Command::replay, "replay",
     "Run a trace again, event for event; on a rebuilt program, see whether it still fails",
     "stressmin replay trace.min.bin"},
    {Command::show, "show", "Print a trace, without running the program",
     "stressmin show trace.min.bin --format events"},
    {Command::cluster, "cluster", "Group failures by their kind and the methods executing",
     "stressmin cluster trace.*.bin"},
    {Command::test_program, "test-program", "Record, minimize and report each STRESS_TEST",
     "./queue_test --test push_pop --time 1m"},
});

}  // namespace

std::optional<Options> parse_options(std::vector<std::string> words) {
  Options options{.jobs = usable_cores()};
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    options.arguments.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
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
    add_options(command, text.command, options);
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
  const bool takes_arguments = options.command == Command::record ||
                               options.command == Command::run ||
                               options.command == Command::test_program;
  if (options.preemptions && options.strategy != "dfs") {
    throw Error("--preemptions is the bound of an exhaustive search; add --strategy dfs");
  }
  if (options.gdb && options.json) throw Error("--gdb has no JSON to print; leave out --json");
  if (!takes_arguments && !options.gdb && !options.arguments.empty()) {
    throw Error(first + " takes the program's arguments from the trace; leave out what follows --");
  }
  return options;
}

}  // namespace stressmin
