#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "cli/options.hpp"
#include "explore/search.hpp"
#include "harness/driver/process_executor.hpp"

namespace stressmin {

/// The steps that commands take on one program, with the user's options applied.
class Session {
 public:
  Session(const Options& options, Console& console, Program program)
      : options_(options), console_(console), executor_(std::move(program), options.jobs) {}

  std::vector<std::string> chosen_tests();

  /// Selects the test that the other members are about, and starts counting the effort.
  void begin(const std::string& test);

  [[nodiscard]] Effort effort() const;
  [[nodiscard]] std::string title() const;
  [[nodiscard]] std::uint64_t seed() const { return options_.seed.value_or(1); }
  [[nodiscard]] bool interrupted() const { return executor_.interrupted(); }

  void warn(const std::string& warning) { console_.warn(warning); }

  /// False where the user has asked for a weaker algorithm, whose result is then the one wanted.
  [[nodiscard]] bool keeps_better_traces() const { return options_.algorithm == Algorithm::full; }

  /// Nothing for a program that is instrumented and has nothing watched.
  [[nodiscard]] std::optional<Survey> survey() const;

  [[nodiscard]] bool runs_same_test_as(const Trace& trace) const;

  /// Whether the program, or a library of it that is not the system's, has another build id.
  bool is_rebuilt_since(const Trace& trace);

  /// `on_failure` hears of each distinct failure as soon as it is confirmed.
  Summary search(const std::function<void(Trace)>& on_failure);
  Minimized minimize(const Trace& trace);
  void replay(Trace& trace);

  /// The failure of a rebuilt program along or near an old trace.
  std::optional<Trace> retest(const Trace& trace);

 private:
  /// Those of the test's parameters that the settings leave open.
  std::vector<Declaration> find_open_parameters();

  Trace trace_of(Finding finding, std::uint64_t seed);
  void stamp(Trace& trace) const;
  void pass_on_warnings();

  const Options& options_;
  Console& console_;
  ProcessExecutor executor_;
  std::chrono::steady_clock::time_point start_;
  std::uint64_t earlier_runs_ = 0;
};

}  // namespace stressmin
