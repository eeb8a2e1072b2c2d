#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace/failure.hpp"

namespace stressmin {

/// Finds the failed checks of doctest, Catch2, Boost.Test and acutest in what a test prints.
///
/// These frameworks are mostly compiled into the test's own file, where neither the linker nor a
/// probe can get between a check and its report. Their reports, which editors parse, are also far
/// steadier from version to version than their internals.
class PrintedCheckReader {
 public:
  /// Takes the next piece of output. Returns a failure if that completes the report of one.
  std::optional<Failure> read(std::string_view text);

  /// Returns whether GoogleTest or Catch2 has reported a case that has skipped itself.
  [[nodiscard]] bool has_read_a_skip() const { return has_read_a_skip_; }

 private:
  enum class Report : std::uint8_t { none, doctest, catch2 };

  std::optional<Failure> read_line(std::string_view line);
  std::optional<Failure> begin_report(std::string_view line);
  std::optional<Failure> end_report();

  std::string line_;  // as far as it has come
  Report report_ = Report::none;
  bool has_read_a_skip_ = false;
  std::string location_;
  std::string expression_;
  std::string values_;
  std::string remarks_;
  std::string PrintedCheckReader::*part_ = nullptr;  // which a further indented line belongs to
};

}  // namespace stressmin
