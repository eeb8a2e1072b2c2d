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

  /// Nothing for a program that is instrumented and has nothing watched.
  [[nodiscard]] std::optional<Survey> survey() const;

  [[nodiscard]] bool runs_same_test_as(const Trace& trace) const;
  [[nodiscard]] bool is_rebuilt_since(const Trace& trace) const;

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
  void pass_on_warnings();

  const Options& options_;
  Console& console_;
  ProcessExecutor executor_;
  std::chrono::steady_clock::time_point start_;
  std::uint64_t earlier_runs_ = 0;
};

}  // namespace stressmin
