#include "trace/printed_check.hpp"

#include <algorithm>
#include <utility>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Of a longer line, or a longer part of a report, only the beginning is kept.
constexpr std::size_t kLongestPart = 4096;

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool has = text.starts_with(prefix);
  if (has) text.remove_prefix(prefix.size());
  return has;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  const bool has = text.ends_with(suffix);
  if (has) text.remove_suffix(suffix.size());
  return has;
}

/// Takes "dir/test.cpp:12: " or "dir/test.cpp(12): " off the line, and returns "test.cpp:12".
std::optional<std::string> take_location(std::string_view& line) {
  for (std::size_t end = line.find(": "); end != std::string_view::npos;
       end = line.find(": ", end + 1)) {
    std::string_view place = line.substr(0, end);
    const char separator = take_suffix(place, ")") ? '(' : ':';
    const std::size_t at = place.find_last_not_of("0123456789");
    if (at == std::string_view::npos || at + 1 == place.size() || place[at] != separator) continue;
    line.remove_prefix(end + 2);
    return std::string(file_name(without_indent(place.substr(0, at))))
        .append(":")
        .append(place.substr(at + 1));
  }
  return std::nullopt;
}

/// Returns "a == b" for "CHECK( a == b )". The names of other macros are part of the meaning.
std::string_view without_macro(std::string_view check) {
  std::string_view inner = check;
  return (take_prefix(inner, "CHECK( ") || take_prefix(inner, "REQUIRE( ")) &&
                 take_suffix(inner, " )")
             ? inner
             : check;
}

Failure failed_check(std::string location, std::string_view expression, std::string_view values,
                     std::string_view remarks = {}) {
  std::string message(expression);
  if (!values.empty() && values != expression) message.append(" (").append(values).append(")");
  if (!remarks.empty()) message.append(message.empty() ? "" : "\n").append(remarks);
  return {.kind = FailureKind::assertion,
          .message = std::move(message),
          .location = std::move(location),
          .is_printed = true};
}

/// `text` is like `in "suite/case": check a == b has failed [1 != 2]`.
std::optional<Failure> read_boost_report(std::string location, std::string_view text) {
  const std::size_t end_of_name = text.find("\": ");
  if (!text.starts_with("in \"") || end_of_name == std::string_view::npos) return std::nullopt;
  text.remove_prefix(end_of_name + 3);
  // An exception or a signal has no line.
  if (location.ends_with(":0")) return std::nullopt;
  std::string_view check = text;
  take_prefix(check, "critical ");
  constexpr std::string_view kVerdict = " has failed";
  const std::size_t verdict = check.find(kVerdict);
  if (verdict == std::string_view::npos || !check.starts_with("check "))
    return failed_check(std::move(location), text, {});
  std::string_view values = without_indent(check.substr(verdict + kVerdict.size()));
  if (take_prefix(values, "[")) take_suffix(values, "]");
  check = check.substr(0, verdict);
  take_prefix(check, "check ");
  return failed_check(std::move(location), check, values);
}

}  // namespace

std::optional<Failure> PrintedCheckReader::read(std::string_view text) {
  for (;;) {
    const std::size_t end = text.find('\n');
    line_.append(text.substr(0, std::min(end, kLongestPart - line_.size())));
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
    // A framework that is told to use colours puts escape sequences between the words.
    for (std::size_t at = 0; (at = line_.find("\x1b[", at)) != std::string::npos;)
      line_.erase(at, std::min(line_.find('m', at), line_.size() - 1) + 1 - at);
    std::optional<Failure> failure = read_line(line_);
    line_.clear();
    if (failure) return failure;
  }
}

std::optional<Failure> PrintedCheckReader::read_line(std::string_view line) {
  if (report_ == Report::none) return begin_report(line);
  if (line.empty()) return end_report();
  if (report_ == Report::doctest) {
    if (take_prefix(line, "  values: ")) part_ = &PrintedCheckReader::values_;
    if (take_prefix(line, "  logged: ")) part_ = &PrintedCheckReader::remarks_;
  } else if (line == "with expansion:") {
    part_ = &PrintedCheckReader::values_;
    return std::nullopt;
  } else if (!line.starts_with(' ')) {
    part_ = &PrintedCheckReader::remarks_;
    if (line.starts_with("with message")) return std::nullopt;
  }
  std::string& part = this->*part_;
  if (part.size() < kLongestPart) part.append(part.empty() ? "" : " ").append(without_indent(line));
  return std::nullopt;
}

std::optional<Failure> PrintedCheckReader::begin_report(std::string_view line) {
  has_read_a_skip_ |= line.starts_with("[  SKIPPED ] ") || line.ends_with(": SKIPPED:");
  std::optional<std::string> location = take_location(line);
  if (!location) return std::nullopt;
  if (take_prefix(line, "error: ") || take_prefix(line, "fatal error: "))
    return read_boost_report(std::move(*location), line);
  if (take_suffix(line, "... failed")) {
    take_prefix(line, "Check ");
    return failed_check(std::move(*location), line, {});
  }
  if (line == "FAILED:") {
    report_ = Report::catch2;
    line = {};
  } else if (take_prefix(line, "ERROR: ") || take_prefix(line, "FATAL ERROR: ")) {
    report_ = Report::doctest;
    take_suffix(line, " is NOT correct!");
  } else {
    return std::nullopt;
  }
  location_ = std::move(*location);
  expression_ = line;
  values_.clear();
  remarks_.clear();
  part_ = &PrintedCheckReader::expression_;
  return std::nullopt;
}

std::optional<Failure> PrintedCheckReader::end_report() {
  report_ = Report::none;
  // The framework's handler raises the signal again, and that says more.
  if (expression_.starts_with("test case CRASHED") ||
      remarks_.starts_with("due to a fatal error condition"))
    return std::nullopt;
  if (expression_.starts_with("{Unknown expression")) expression_.clear();
  return failed_check(location_, without_macro(expression_), without_macro(values_), remarks_);
}

}  // namespace stressmin
