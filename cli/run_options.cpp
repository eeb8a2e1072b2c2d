#include "cli/run_options.hpp"

#include "cli/option_values.hpp"
#include "cli/suite/selection.hpp"

namespace stressmin {
namespace {

/// Takes the options that a settings file gives to some tests.
void change_options(SessionOptions& options, std::vector<std::string> words) {
  CLI::App app;
  app.set_help_flag();
  OptionBuilder add(app, false);
  Pending pending;
  add_run_options(add, options, pending);
  add_access_options(add, options, pending);
  add_strategy(add, options, pending);
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) +
                "; a test can have the options of a run, and --strategy");
  }
  if (pending.has_private_files) options.access.real_files = false;
}

}  // namespace

void add_run_options(OptionBuilder& add, SessionOptions& options, Pending& pending) {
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

  add.choice("--memory", {"c++", "x86", "sc"}, false, "What atomics may do (default c++)",
             [&](std::size_t index) {
               options.limits.memory =
                   std::array{MemoryModel::cpp, MemoryModel::x86, MemoryModel::sc}.at(index);
             });
  add.flag("--spurious-wakeups", options.nondeterminism.spurious_wakeups,
           "Let waits return without a notify");
  add.flag("--spurious-cas", options.nondeterminism.spurious_cas_failures,
           "Let compare_exchange_weak fail without a reason");
  add.text("--stall", "TIME",
           "How long a thread may be delayed while others sleep (default 20ms, or 0 for mutate)",
           [&](const std::string& word) {
             options.limits.stall = parse_duration("--stall", word, MayBeZero::yes);
             pending.has_stall = true;
           });
  add.flag("--early-timeouts", options.nondeterminism.early_timeouts,
           "Let sleeps and timeouts end while other threads could run");
}

void add_access_options(OptionBuilder& add, SessionOptions& options, Pending& pending) {
  add.flag("--real-files", options.access.real_files,
           "Let runs change the real files, which they otherwise only seem to");
  add.flag("--private-files", pending.has_private_files, "The opposite, which is the default");
  add.flag("--real-network", options.access.real_network,
           "Let runs reach addresses that they have not bound themselves");
}

void add_strategy(OptionBuilder& add, SessionOptions& options, Pending& pending) {
  std::vector<std::string> strategies;
  for (const NamedStrategy& strategy : all_strategies()) strategies.emplace_back(strategy.name);
  add.choice("--strategy", strategies, false, "How to schedule (default auto)",
             [&](std::size_t index) {
               options.strategy = all_strategies()[index].name;
               pending.has_strategy = true;
             });
}

CaseRule case_rule_of(const TestRule& rule) {
  try {
    if (!rule.pattern) throw Error("these settings need the `name` of their tests");
    // One text may hold several words.
    std::vector<std::string> words;
    for (const std::string& text : rule.options)
      std::ranges::move(CLI::detail::split_up(text), std::back_inserter(words));
    SessionOptions trial;
    change_options(trial, words);
    return {pattern_of("name", *rule.pattern),
            fmt::format("{}: the name '{}'", rule.origin, *rule.pattern),
            rule.is_excluded,
            rule.may_lack_result,
            rule.time ? std::optional(parse_duration("time", *rule.time)) : std::nullopt,
            [words](SessionOptions& options) { change_options(options, words); }};
  } catch (const Error& error) {
    throw Error(rule.origin + ": " + error.what());
  }
}

}  // namespace stressmin
