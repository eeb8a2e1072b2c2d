#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "explore/summary.hpp"
#include "schedule/executor.hpp"

namespace stressmin {

/// Collects what the detectors find in a search. A run that is not recorded yields only a hazard's
/// identity, so the first run with each is made again at the end, with the recorder on.
class HazardList {
 public:
  explicit HazardList(bool wants_suspicions) : wants_suspicions_(wants_suspicions) {}

  /// Notes the new hazards among the sightings of `series`.
  void note(Series& series, std::span<const Sighting> sightings);

  /// Takes the hazards of an annotated run.
  void add(const Run& run);

  /// Puts each hazard into the summary, once for each set of source lines, races first.
  void describe(Executor& executor, Summary& summary);

 private:
  struct Witness {
    Plan plan;
    std::vector<std::uint64_t> identities;
  };

  [[nodiscard]] bool wants(Hazard::Kind kind) const { return is_race(kind) || wants_suspicions_; }

  bool wants_suspicions_;
  std::set<std::uint64_t> seen_;
  std::set<std::uint64_t> described_;
  std::vector<Witness> witnesses_;
  std::vector<HazardReport> reports_;
  std::map<std::string, std::size_t> by_lines_;
};

}  // namespace stressmin
