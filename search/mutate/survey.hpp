#pragma once

#include <set>
#include <string>
#include <vector>

#include "replay/outcome/arrival.hpp"
#include "replay/testbed/testbed.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {

/// A line of the user's source.
struct FileLine {
  std::string path;
  std::uint32_t line = 0;

  auto operator<=>(const FileLine&) const = default;
};

/// What the runs of one test, unmutated, have shown of its synchronization.
struct Survey {
  /// Takes in what further runs of the same test have shown.
  void add(Survey more);

  std::vector<Module> modules;
  std::vector<Arrival> arrivals;
  Wrappers::Functions wrappers;
  Wrappers::Functions workers;
  /// The lines before which a lock could be let go. Each goes on with shared data that its function
  /// has already used under that lock, and one of the two uses is a write.
  std::set<FileLine> splits;
  std::uint64_t longest = 0;  // the greatest Outcome::length of a run that has passed
};

/// Records the beginnings of two runs of the plan's test, and returns what they show. The arrivals
/// are the executor's to add.
Survey survey_recorded_runs(const Testbed& testbed, Plan plan);

}  // namespace stressmin
