#include "search/coverage_log.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kFewestQuietRuns = 1000;
constexpr std::size_t kMostRunsLookedUp = 64;

/// So many tasks take about 400 MiB. A metric that gets this far would never have stopped growing.
constexpr std::size_t kMostTasks = 8'000'000;

/// A curve has a point whenever the runs have grown by this part.
constexpr std::uint64_t kResolution = 16;

}  // namespace

CoverageLog::CoverageLog(const CoverageOptions& coverage_options)
    : coverage_options_(coverage_options) {
  for (std::size_t index = 0; index < kMetricNames.size(); ++index) {
    const auto metric = static_cast<Metric>(index);
    if (coverage_options.metrics.has(metric)) curves_[metric].metric = metric;
  }
}

void CoverageLog::note(Batch& batch, std::span<const Feedback> feedback) {
  if (coverage_options_.metrics.empty()) return;
  std::optional<std::uint64_t> witnessed;
  for (const Feedback& item : feedback) {
    if (const auto* task = item.as<feedback::TaskCovered>()) add_task(*task, item.run);
    if (const auto* warning = item.as<feedback::RaceWarning>()) warnings_.insert(warning->identity);
    is_partial_ |= item.as<feedback::Overflow>() != nullptr;
    const auto* visited = item.as<feedback::Visited>();
    if (visited == nullptr) continue;
    const auto [entry, is_new] = is_contended_.try_emplace(visited->stack_hash);
    entry->second |= visited->is_contended;
    if (!is_new || witnessed == item.run || first_runs_.size() == kMostRunsLookedUp) continue;
    witnessed = item.run;
    batch.select(item.run);
    first_runs_.push_back(batch.plan);
  }
}

void CoverageLog::add_task(const feedback::TaskCovered& task, std::uint64_t run) {
  const std::uint64_t key = task.identity + static_cast<std::uint64_t>(task.metric);
  if (known_.contains(key)) return;
  last_growth_ = run + 1;
  is_partial_ |= known_.size() == kMostTasks;
  if (known_.size() == kMostTasks) return;
  known_.insert(key);
  Coverage::Curve& curve = curves_[task.metric];
  curve.tasks.push_back(task.identity);
  std::vector<Coverage::Curve::Point>& points = curve.points;
  const bool moves_last =
      !points.empty() &&
      (points.back().runs == last_growth_ ||
       (points.size() > 1 && last_growth_ - points.end()[-2].runs <= last_growth_ / kResolution));
  (moves_last ? points.back() : points.emplace_back()) = {last_growth_, curve.tasks.size()};
}

bool CoverageLog::is_saturated(std::uint64_t runs) const {
  return runs >= last_growth_ + std::max(last_growth_, kFewestQuietRuns);
}

Coverage CoverageLog::describe(const Testbed& testbed, std::uint64_t runs) const {
  Coverage coverage{.is_saturated = is_saturated(runs), .is_partial = is_partial_};
  for (const auto& [metric, curve] : curves_) coverage.curves.push_back(curve);
  if (coverage_options_.needs_races()) coverage.warnings = warnings_.size();
  describe_lines(testbed, coverage);
  return coverage;
}

void CoverageLog::describe_lines(const Testbed& testbed, Coverage& coverage) const {
  std::map<std::tuple<std::string, std::uint32_t, bool>, Coverage::Line> lines;
  std::map<StackHash, bool> unseen = is_contended_;
  for (Plan plan : first_runs_) {
    if (was_interrupted()) break;
    plan.limits.events = std::min(plan.limits.events, kMostEventsKept);
    Run run = testbed.executor.run(plan).run;
    testbed.annotator.annotate(run);
    for (const Event& event : run.events) {
      const auto stack_hash = unseen.find(stack_hash_of(run, event));
      if (stack_hash == unseen.end()) continue;
      const std::vector<SourceLine>& frames = run.call_stacks[event.call_stack].source;
      if (!frames.empty()) {
        const std::string location = location_of(run, event.call_stack);
        const bool is_lock = !accesses_memory(event.kind);
        Coverage::Line& line = lines[{frames.front().file.empty() ? location : frames.front().file,
                                      frames.front().line, is_lock}];
        line = {location, frames.front().function, is_lock,
                line.is_contended || stack_hash->second};
      }
      unseen.erase(stack_hash);
    }
  }
  for (const auto& [position, line] : lines) {
    // An access on the line of a lock only fetches the lock's address.
    const auto& [file, number, is_lock] = position;
    if (is_lock || !lines.contains({file, number, true})) coverage.lines.push_back(line);
  }
  coverage.has_more_lines = first_runs_.size() == kMostRunsLookedUp && !unseen.empty();
}

}  // namespace stressmin
