#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <vector>

#include "cli/session/listener.hpp"
#include "cli/suite/case_state.hpp"
#include "cli/suite/tasks.hpp"
#include "explain/report/mutation_result.hpp"

namespace stressmin {

/// Deals out the time among the mutants, and each mutant's among the tests that reach it.
///
/// It goes in rounds, in which each mutant that is still open gets one search with one test. Most
/// mutants die in the first, so the time that is left goes to the survivors. A further search with
/// the same test is as long as all before it, and the nth likeliest test gets an nth of the time of
/// the first. With --runs, the tests share those equally instead.
class Campaign {
 public:
  /// A test that turns out to fail unmutated after all is settled as failing, and nothing that it
  /// has shown counts.
  Campaign(const Catalog& catalog, std::vector<CaseState>& tests, const SessionOptions& options,
           SessionListener& listener, std::filesystem::path directory);

  /// `start` is when --time has begun.
  void run(std::chrono::steady_clock::time_point start);

  [[nodiscard]] std::vector<MutantResult> results() const;

 private:
  using Seconds = std::chrono::duration<double>;

  /// What one test has had of one mutant.
  struct Trial {
    [[nodiscard]] bool counts() const { return test->result.outcome == CaseOutcome::pass; }

    CaseState* test;
    bool is_concurrent;
    std::uint32_t searches = 0;
    Seconds spent{};
    bool has_passed = false;  // some whole run
    bool is_proven = false;
    bool has_error = false;
  };

  struct Subject {
    const Catalog::Entry* entry;
    MutantResult result;
    std::vector<Trial> trials;
    Seconds spent{};
    const Trial* decisive = nullptr;  // that has given the result its status
  };

  [[nodiscard]] bool is_open(const Trial& trial) const;
  /// Returns null if the mutant is to get no further search.
  Trial* next_trial(Subject& subject) const;
  Task task_for(Subject& subject, Trial& trial);
  [[nodiscard]] SessionOptions options_for(const Subject& subject, const Trial& trial,
                                           std::size_t waiting) const;
  void learn(Subject& subject, Trial& trial, const Attempt& attempt);
  void withdraw_verdicts_of_failing_tests();
  [[nodiscard]] static MutantStatus status_of(const Subject& subject);
  void show_progress() const;

  const SessionOptions& options_;
  SessionListener& listener_;
  std::filesystem::path directory_;
  std::vector<Subject> subjects_;
  std::map<std::pair<const CaseState*, std::string>, std::size_t> kills_;  // by test and function
  std::chrono::steady_clock::time_point start_;
  std::string latest_;  // the id of the mutant that has been started last
};

}  // namespace stressmin
