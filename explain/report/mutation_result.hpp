#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "explain/report/text.hpp"
#include "search/mutate/catalog.hpp"

namespace stressmin {

enum class MutantStatus : std::uint8_t {
  killed,     // A test fails.
  race,       // Only a new data race shows it.
  redundant,  // Every schedule of every test that reaches it passes.
  survived,
  untried,  // No run of it has come to its end.
  error,
};

struct MutantResult {
  Mutant mutant;
  std::string path;  // of its source
  MutantStatus status = MutantStatus::untried;
  std::uint64_t runs = 0;
  std::uint64_t steps = 0;  // of those runs
  std::size_t tests = 0;    // that it has been searched with
  std::string test;         // that has noticed it, or has had the error
  std::string trace;
  std::string finding;  // the failure, the race or the error, in a line
};

/// What `stressmin mutate` has found out.
struct MutationResult {
  struct LeftOutTest {
    std::string name;
    std::string reason;
  };

  [[nodiscard]] std::size_t count(MutantStatus status) const {
    return static_cast<std::size_t>(std::ranges::count(mutants, status, &MutantResult::status));
  }

  /// Returns the share of the noticed mutants among those and the survivors, in per cent.
  [[nodiscard]] std::optional<double> score() const {
    const std::size_t noticed = count(MutantStatus::killed) + count(MutantStatus::race);
    const std::size_t judged = noticed + count(MutantStatus::survived);
    if (judged == 0) return std::nullopt;
    return 100.0 * static_cast<double>(noticed) / static_cast<double>(judged);
  }

  std::vector<MutantResult> mutants;  // These two are sorted by their files and lines.
  std::vector<Catalog::Gap> gaps;
  std::vector<LeftOutTest> left_out;
  std::size_t tests = 0;  // that have threads, and pass unmutated
  std::uint64_t seed = 0;
  Effort effort;
  bool is_only_a_list = false;
  bool was_interrupted = false;
  std::string page;      // the path of the HTML report
  std::string elements;  // that of the JSON beside it
};

}  // namespace stressmin
