#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "report/json.hpp"

namespace stressmin {

/// Where a command's words go: results to standard output, as text or as one JSON object, and
/// warnings and progress to standard error.
class Console {
 public:
  explicit Console(bool json);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  [[nodiscard]] const TextStyle& style() const { return style_; }

  /// Discards what it is given under --json.
  std::ostream& text();

  /// Says each warning once.
  void warn(const std::string& warning);

  /// Shows a line that the next one replaces. Only on a terminal, and only in work that takes a
  /// while.
  void show_progress(const std::string& line);

  /// Prints the JSON object, if one is wanted, and checks that everything was written.
  void finish(std::span<const Verdict> verdicts);
  void finish(const Clustering& clustering);

  /// For a search that has no answer, but may have seen races.
  void finish_with_error(const std::string& problem, std::span<const Verdict> verdicts);

 private:
  void finish_with(const std::string& json);
  void clear_progress();

  bool json_;
  TextStyle style_;
  std::ostream discarded_{nullptr};
  std::vector<std::string> warnings_;
  std::size_t progress_width_ = 0;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace stressmin
