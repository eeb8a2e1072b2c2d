#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "explain/report/mutation_files.hpp"
#include "explain/report/mutation_text.hpp"
#include "explain/report/results.hpp"
#include "explain/report/suite_text.hpp"
#include "explain/report/suppressed.hpp"
#include "explain/report/terminal_text.hpp"
#include "explain/report/warnings.hpp"
#include "os/error.hpp"

namespace stressmin {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{150};
constexpr std::size_t kNarrowestTerminal = 30;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::size_t> terminal_width(int descriptor) {
  std::size_t width = std::strtoul(std::string(variable("COLUMNS")).c_str(), nullptr, 10);
  if (winsize size{}; width == 0 && ::ioctl(descriptor, TIOCGWINSZ, &size) == 0)
    width = size.ws_col;
  if (width == 0) return std::nullopt;
  return std::max(width, kNarrowestTerminal);
}

bool is_smart_terminal(int descriptor) {
  return ::isatty(descriptor) == 1 && variable("TERM") != "dumb";
}

}  // namespace

Console::Console(const Options& options)
    : json_(options.json),
      // A race that fails the test has been reported as its failure.
      lists_races_(!options.limits.races_fail_test || options.wants_suspicions),
      style_{terminal_width(STDOUT_FILENO),
             is_smart_terminal(STDOUT_FILENO) && variable("NO_COLOR").empty()},
      next_progress_(std::chrono::steady_clock::now() + kProgressInterval) {}

Console::~Console() { release_text(); }

std::ostream& Console::text() {
  clear_progress();
  if (json_) return discarded_;
  return is_holding_ ? held_ : std::cout;
}

void Console::pass_on_output(const std::string& output, bool is_tap) {
  clear_progress();
  if (json_ || output.empty()) return;
  std::cout << output << (output.ends_with('\n') ? "" : "\n");
  if (is_tap) prefix_of_held_lines_ = "# ";
}

void Console::release_text() {
  clear_progress();
  for (std::string line; std::getline(held_, line);)
    std::cout << prefix_of_held_lines_ << line << '\n';
}

void Console::on_warning(const std::string& warning) {
  if (std::ranges::count(warnings_, warning) > 0) return;
  warnings_.push_back(warning);
  clear_progress();
  std::cerr << "stressmin: warning: " << printable(warning) << '\n';
}

void Console::on_progress(const std::string& line) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_progress_ || ::isatty(STDERR_FILENO) != 1) return;
  next_progress_ = now + kProgressInterval;
  const std::size_t width = terminal_width(STDERR_FILENO).value_or(80) - 1;
  const std::string shown = shortened(printable(line), width);
  std::cerr << '\r' + padded(shown, progress_width_) << std::flush;
  progress_width_ = std::max(progress_width_, width_of(shown));
}

void Console::on_saved_failure(const std::string& path) { write_saved_failure(text(), path); }

void Console::on_failure(const TestResult& failure, bool is_first_of_its_test) {
  write_failure(is_first_of_its_test ? text() : text() << '\n', failure, style_);
}

void Console::on_search_done(const TestResult& test_result) {
  write_search(text(), test_result, lists_races_, style_);
}

void Console::on_next_test() { text() << '\n'; }

void Console::finish(std::span<const TestResult> test_results) {
  write_suppressed(text(), suppressions_of(test_results), style_);
  finish_with(json_ ? to_json(test_results, warnings_) : "");
}

void Console::finish(const Clustering& clustering) {
  finish_with(json_ ? to_json(clustering) : "");
}

void Console::finish(const SuiteResult& suite) {
  write_suite(text(), suite, style_);
  finish_with(json_ ? to_json(suite) : "");
  if (const std::optional<std::string> problem = problem_of(suite))
    std::cerr << "stressmin: " << printable(*problem) << '\n';
}

void Console::finish(const MutationResult& result) {
  for (const auto& [name, reason] : result.left_out) on_warning(warning::is_left_out(name, reason));
  write_mutation(text(), result);
  finish_with(json_ ? to_json(result, warnings_) : "");
}

void Console::finish(const NativeReproduction& result) {
  write_reproduction(text(), result, style_);
  finish_with(json_ ? to_json(result) : "");
}

void Console::finish_with_error(const std::string& problem,
                                std::span<const TestResult> test_results) {
  finish_with(json_ ? error_to_json(problem, test_results, warnings_) : "");
  std::cerr << "stressmin: " << printable(problem) << '\n';
}

void Console::finish_with(const std::string& json) {
  release_text();
  std::cout << json;
  if (!std::cout.flush()) throw_system_error("cannot write to standard output");
}

void Console::clear_progress() {
  if (progress_width_ == 0) return;
  std::cerr << '\r' + std::string(std::exchange(progress_width_, 0), ' ') + '\r' << std::flush;
}

}  // namespace stressmin
