#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// The lines of one source file that a run has passed. Each stack lists them outermost first.
struct SourceUsage {
  using Stack = std::vector<std::uint32_t>;

  std::set<Stack> of_main_thread;
  std::set<Stack> of_other_threads;
  std::set<std::uint32_t> spawning_lines;
  std::uint32_t failing_line = 0;
};

/// Adds what an annotated run shows of the file with this name.
void add_usage(SourceUsage& usage, const Run& run, std::string_view file);

/// No number is made lower than this.
inline constexpr std::uint64_t kLowestNumber = 2;

/// A value for each number of a test.
using Values = std::vector<std::uint64_t>;

/// The numbers that make a test large, in its source, its -D flags and its arguments.
class TestNumbers {
 public:
  struct Number {
    std::string name;
    std::uint64_t value = 0;
    bool drives = true;  // a loop, a spawn or a duration. The others are ranges and capacities.
    std::vector<std::string_view> literals;  // in the source; none for a flag or an argument
    std::uint32_t argument = kNone;
  };

  /// `source` must outlive this. `macros` are those of the command line, with their values.
  TestNumbers(std::string_view source, const SourceUsage& usage,
              const std::map<std::string, std::string>& macros, std::vector<std::string> arguments);

  /// Those that drive the test come first.
  [[nodiscard]] std::span<const Number> all() const { return numbers_; }

  [[nodiscard]] std::string source_with(const Values& values) const;
  [[nodiscard]] std::vector<std::string> arguments_with(const Values& values) const;
  [[nodiscard]] std::vector<NumberEdit> edits_for(const Values& values,
                                                  std::string_view file) const;

 private:
  /// A literal that is a multiple of some numbers' product, and so has to follow them.
  struct Total {
    std::string_view literal;
    std::uint64_t value = 0;
    std::vector<std::size_t> factors;
  };

  void add_arguments();
  [[nodiscard]] std::vector<std::size_t> factors_of(std::uint64_t value, int fewest_factors) const;
  [[nodiscard]] std::uint64_t value_of(const Total& total, const Values& values) const;
  [[nodiscard]] std::string prologue_for(const Values& values) const;

  std::string_view source_;
  std::vector<std::string> arguments_;
  std::vector<Number> numbers_;
  std::vector<Total> totals_;
};

}  // namespace stressmin
