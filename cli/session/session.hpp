#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/session/listener.hpp"
#include "cli/session/options.hpp"
#include "harness/driver/process_executor.hpp"
#include "search/mutate/survey.hpp"
#include "search/search.hpp"
#include "trace/sameness.hpp"

namespace stressmin {

/// The steps that can be taken on one program: a search, a reduction and a replay. It prints
/// nothing.
class Session {
 public:
  /// What has become of a trace on the program as it is now.
  struct Reproduction {
    std::optional<Trace> trace;    // none if a rebuilt program no longer fails
    std::optional<Retest> retest;  // none if the program is the one that was recorded
  };

  /// What `reproduce` does if the program has not been rebuilt.
  enum class IfUnchanged : std::uint8_t { replay, trust };

  /// Without a deadline, a reduction ends after a fixed amount of work.
  struct ReductionBudget {
    std::uint64_t candidates = UINT64_MAX;
    Deadline deadline = Deadline::max();
  };

  Session(const SessionOptions& options, SessionListener& listener, Program program)
      : options_(options), listener_(listener), executor_(std::move(program), options.jobs) {}

  /// Returns the tests that the options select. `name` is what to call the program in an error.
  std::vector<std::string> chosen_tests(const std::string& name);

  /// Selects the test that the other members are about, and starts counting the effort.
  void begin(const std::string& test);

  [[nodiscard]] const SessionOptions& options() const { return options_; }
  [[nodiscard]] SessionListener& listener() const { return listener_; }
  [[nodiscard]] const Program& program() const { return executor_.program(); }
  [[nodiscard]] Effort effort() const;
  [[nodiscard]] std::string title() const;
  [[nodiscard]] std::uint64_t seed() const { return options_.seed.value_or(1); }
  /// Returns whether the last search has seen a second thread.
  [[nodiscard]] bool saw_threads() const { return saw_threads_; }
  /// Returns nothing for a program that is instrumented and has nothing watched.
  [[nodiscard]] std::optional<ObservedCode> observed() const;

  [[nodiscard]] bool runs_same_test_as(const Trace& trace) const;
  /// Returns whether the program, or a library of it that is not the system's, has another build
  /// id.
  bool is_rebuilt_since(const Trace& trace);

  /// Returns whether a search would go on past the failure of this annotated run.
  [[nodiscard]] bool is_suppressed(const Run& run) const;

  /// `on_failure` hears of each distinct failure as soon as it is confirmed.
  Summary search(const std::function<void(Trace)>& on_failure, Corpus* corpus = nullptr);

  /// Returns the annotated beginning of some run.
  Run sample_run();

  /// Records a run in the default schedule, with all that it prints. No status makes it a skip.
  Outcome run_as_it_comes();

  /// Returns what the runs so far and a few further ones show. The program has to be surveyed.
  Survey survey();

  /// Returns whether the program is a mutant whose line no run has reached.
  [[nodiscard]] bool misses_its_mutant() const;

  /// Returns whether this program has the failure of another's trace too, under the same schedule.
  bool fails_along(const Trace& trace);

  /// Returns the budget that the options give to a reduction that begins now.
  [[nodiscard]] ReductionBudget usual_budget() const;
  Reduced minimize(const Trace& trace, const ReductionBudget& budget);

  /// Looks for a failure of the whole test, first near that of another version of it, and then
  /// anywhere, with a fixed amount of work.
  std::optional<Trace> search_near(Trace trace, Deadline deadline);

  /// Replays the trace, or if the program has been rebuilt, looks for its failure along and near
  /// it.
  Reproduction reproduce(Trace trace, IfUnchanged if_unchanged = IfUnchanged::replay);

 private:
  void replay(Trace& trace);
  /// Returns those of the test's parameters that the settings leave open.
  std::vector<Declaration> find_open_parameters();
  [[nodiscard]] Suppressions suppressions() const;
  SearchOptions search_options();
  void check_blame(const ConfirmedFailure& confirmed);
  void check_access(const OutsideAccess& recorded) const;
  void check_search_without_failure(const Summary& summary);
  Trace trace_of(ConfirmedFailure confirmed, std::uint64_t seed);
  void stamp(Trace& trace) const;
  void pass_on_warnings();

  const SessionOptions& options_;
  SessionListener& listener_;
  ProcessExecutor executor_;
  Testbed testbed_ = executor_.testbed();
  std::chrono::steady_clock::time_point start_;
  std::uint64_t earlier_runs_ = 0;
  bool saw_threads_ = false;
};

}  // namespace stressmin
