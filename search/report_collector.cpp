#include "search/report_collector.hpp"

#include <algorithm>

#include "search/race_groups.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Each takes a recorded run, and shows all the reports of that run.
constexpr std::size_t kMostRunsRecorded = 24;

ResolvedReport report_of(const Run& run, const DetectorReport& detected) {
  ResolvedReport report{.kind = detected.kind,
                        .stable_name = stable_name_of(run, detected).entry()};
  for (const DetectorReport::Access& access : detected.accesses) {
    const ObjectName* object = object_at(run, access.address, access.event);
    report.accesses.push_back({access.thread, access.kind, object == nullptr ? "" : object->name,
                               location_of(run, access.call_stack)});
    if (access.call_stack == kNone) continue;
    if (const SourceLine* chief = chief_frame(run.call_stacks[access.call_stack].source))
      report.accesses.back().line = *chief;
    for (const SourceLine& frame : run.call_stacks[access.call_stack].source) {
      report.accesses.back().stack.push_back(describe(run, frame));
    }
  }
  return report;
}

std::string lines_of(const ResolvedReport& report) {
  std::multiset<std::string> lines;
  for (const ResolvedReport::Access& access : report.accesses) lines.insert(access.location);
  std::string key(
      1, static_cast<char>(is_race(report.kind) ? DetectorReport::Kind::race : report.kind));
  for (const std::string& line : lines) key.append(line).append("\n");
  return key;
}

}  // namespace

void ReportCollector::note(Batch& batch, std::span<const Feedback> feedback) {
  std::optional<std::uint64_t> last_run;
  for (const Feedback& item : feedback) {
    const auto* detected = item.as<feedback::Detected>();
    if (detected == nullptr || !wants(detected->kind) || !seen_.insert(detected->identity).second) {
      continue;
    }
    if (last_run != item.run) {
      if (first_runs_.size() == kMostRunsRecorded) continue;
      last_run = item.run;
      batch.select(item.run);
      first_runs_.push_back({batch.plan});
    }
    first_runs_.back().identities.push_back(detected->identity);
  }
}

void ReportCollector::add(const Run& run) {
  for (const DetectorReport& detected : run.detector_reports) {
    if (!wants(detected.kind) || !described_.insert(detected.identity).second) continue;
    if (const std::optional<std::string> entry =
            is_race(detected.kind) ? known_.entry_for(run, detected) : std::nullopt) {
      known_.count(*entry);
      continue;
    }
    ResolvedReport report = report_of(run, detected);
    const auto [entry, is_new] = by_lines_.try_emplace(lines_of(report), reports_.size());
    if (is_new) {
      reports_.push_back(std::move(report));
    } else if (report.kind > reports_[entry->second].kind) {
      reports_[entry->second] = std::move(report);  // the same race, but witnessed
    }
    explanations_.resize(reports_.size());
    for (std::string& key : explanations_of(run, detected))
      explanations_[entry->second].push_back(std::move(key));
  }
}

void ReportCollector::describe(const Testbed& testbed, Summary& summary) {
  const auto is_described = [&](std::uint64_t identity) { return described_.contains(identity); };
  for (const FirstRun& first_run : first_runs_) {
    if (testbed.time.is_up() || std::ranges::all_of(first_run.identities, is_described)) continue;
    // The detectors have seen no more of a run than this.
    Plan plan = first_run.plan;
    plan.limits.weak_races_fail_test = false;
    plan.limits.events = std::min(plan.limits.events, plan.analyzed_steps());
    Run run = testbed.executor.run(plan).run;
    testbed.annotator.annotate(run);
    add(run);
  }
  summary.detector_reports = grouped_by_explanation(reports_, explanations_);
  std::stable_partition(summary.detector_reports.begin(), summary.detector_reports.end(),
                        [](const ResolvedReport& report) { return is_race(report.kind); });
  summary.has_more_detector_reports = !std::ranges::all_of(seen_, is_described);
}

}  // namespace stressmin
