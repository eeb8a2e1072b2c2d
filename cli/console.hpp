#pragma once

#include <chrono>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "cli/session/listener.hpp"
#include "explain/report/json.hpp"
#include "explain/report/reproduction.hpp"

namespace stressmin {

/// Where a command's words go: results to standard output, as text or as one JSON object, and
/// warnings and progress to standard error.
class Console final : public SessionListener {
 public:
  explicit Console(const Options& options);
  ~Console() override;

  [[nodiscard]] const TextStyle& style() const { return style_; }

  /// Discards what it is given under --json.
  std::ostream& text();

  /// Keeps the results back until `pass_on_output` or `finish`.
  void hold_text() { is_holding_ = true; }
  /// Prints what a test has. If it is TAP, the results become its comments.
  void pass_on_output(const std::string& output, bool is_tap);

  /// Says each warning once.
  void on_warning(const std::string& warning) override;

  /// Shows a line that the next one replaces. Only on a terminal, and only in work that takes a
  /// while.
  void on_progress(const std::string& line) override;

  void on_saved_failure(const std::string& path) override;
  void on_failure(const TestResult& failure, bool is_first_of_its_test) override;
  void on_search_done(const TestResult& test_result) override;
  void on_next_test() override;

  /// Prints the JSON object, if one is wanted, and checks that everything was written.
  void finish(std::span<const TestResult> test_results);
  void finish(const Clustering& clustering);
  void finish(const SuiteResult& suite);
  void finish(const MutationResult& result);
  void finish(const NativeReproduction& result);

  /// Ends a search that has no answer, but may have seen races.
  void finish_with_error(const std::string& problem, std::span<const TestResult> test_results);

 private:
  void finish_with(const std::string& json);
  void release_text();
  void clear_progress();

  bool json_;
  bool lists_races_;
  TextStyle style_;
  std::ostream discarded_{nullptr};
  std::stringstream held_;
  bool is_holding_ = false;
  std::string prefix_of_held_lines_;
  std::vector<std::string> warnings_;
  std::size_t progress_width_ = 0;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace stressmin
