#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "replay/testbed/testbed.hpp"
#include "search/known/known_findings.hpp"
#include "search/summary.hpp"

namespace stressmin {

/// Collects what the detectors find in a search. A run that is not recorded yields only a report's
/// identity, so the first run with each is made again at the end, with the recorder on.
class ReportCollector {
 public:
  ReportCollector(bool wants_suspicions, KnownFindings& known)
      : wants_suspicions_(wants_suspicions), known_(known) {}

  /// Notes the new reports among the feedback of `batch`.
  void note(Batch& batch, std::span<const Feedback> feedback);

  /// Takes the reports of an annotated run. Those that are suppressed are only counted.
  void add(const Run& run);

  /// Puts each report into the summary, once for each set of source lines, races first. Races with
  /// one explanation are one report.
  void describe(const Testbed& testbed, Summary& summary);

 private:
  struct FirstRun {
    Plan plan;
    std::vector<std::uint64_t> identities;
  };

  [[nodiscard]] bool wants(DetectorReport::Kind kind) const {
    return is_race(kind) || wants_suspicions_;
  }

  bool wants_suspicions_;
  KnownFindings& known_;
  std::set<std::uint64_t> seen_;
  std::set<std::uint64_t> described_;
  std::vector<FirstRun> first_runs_;
  std::vector<ResolvedReport> reports_;
  std::vector<std::vector<std::string>> explanations_;  // of each of those
  std::map<std::string, std::size_t> by_lines_;
};

}  // namespace stressmin
