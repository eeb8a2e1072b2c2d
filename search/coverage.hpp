#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/plan/coverage_options.hpp"

namespace stressmin {

/// What a search has covered.
struct Coverage {
  struct Curve {
    struct Point {
      std::uint64_t runs = 0;
      std::uint64_t tasks = 0;
    };

    Metric metric = Metric::sync;
    std::vector<Point> points;  // the last is the run that covered the last new task
    std::vector<std::uint64_t> tasks;
  };

  struct Line {
    std::string location;
    std::string function;
    bool is_lock = false;
    bool is_contended = false;
  };

  std::vector<Curve> curves;
  std::optional<std::uint64_t> warnings;  // of GoldiLocks
  bool is_saturated = false;
  bool is_partial = false;      // some runs were too large to be analyzed to their end
  std::vector<Line> lines;      // with a lock or a shared access
  bool has_more_lines = false;  // than were worth looking up
};

/// Adds what another search has covered, which has come after so many runs.
void add_to(Coverage& total, std::uint64_t earlier_runs, const Coverage& part);

}  // namespace stressmin
