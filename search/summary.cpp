#include "search/summary.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace stressmin {
namespace {

std::set<std::string> locations_of(const ResolvedReport& report) {
  std::set<std::string> locations;
  for (const ResolvedReport::Access& access : report.accesses) locations.insert(access.location);
  return locations;
}

bool covers(const ResolvedReport& known, const ResolvedReport& report) {
  return (is_race(known.kind) == is_race(report.kind) &&
          locations_of(known) == locations_of(report)) ||
         std::ranges::any_of(known.related, [&](const auto& each) { return covers(each, report); });
}

}  // namespace

void add_to(Summary& total, Summary part) {
  if (part.coverage)
    add_to(total.coverage ? *total.coverage : total.coverage.emplace(), total.runs, *part.coverage);
  total.runs += part.runs;
  total.steps += part.steps;
  total.cut_runs += part.cut_runs;
  total.longest = std::max(total.longest, part.longest);
  total.lasting_runs += part.lasting_runs;
  if (part.lasting_runs > 0) total.lasting_change = part.lasting_change;
  total.checked_runs += part.checked_runs;
  total.weak_runs += part.weak_runs;
  total.witnessed_runs += part.witnessed_runs;
  total.reach.behaviours += part.reach.behaviours;
  total.reach.places += part.reach.places;
  total.reach.pairs += part.reach.pairs;
  total.reach.pairs_in_both_orders += part.reach.pairs_in_both_orders;
  total.reach.runs_to_last_novelty += part.reach.runs_to_last_novelty;
  for (const Summary::Share& share : part.shares) {
    const auto same = std::ranges::find(total.shares, share.strategy, &Summary::Share::strategy);
    if (same == total.shares.end()) {
      total.shares.push_back(share);
    } else {
      same->runs += share.runs;
    }
  }
  if (total.found_by.empty()) total.found_by = part.found_by;
  if (!total.unfinished) total.unfinished = std::move(part.unfinished);
  std::ranges::copy(part.occurrences, std::back_inserter(total.occurrences));
  for (ResolvedReport& report : part.detector_reports) {
    if (std::ranges::none_of(total.detector_reports,
                             [&](const auto& known) { return covers(known, report); }))
      total.detector_reports.push_back(std::move(report));
  }
  std::ranges::stable_sort(total.detector_reports, {},
                           [](const ResolvedReport& report) { return !is_race(report.kind); });
  total.has_more_detector_reports |= part.has_more_detector_reports;
  for (const auto& [entry, count] : part.suppressed) total.suppressed[entry] += count;

  total.dpor.reset();
  total.gaps |= part.gaps;
  // What has been covered is no more than the least that either has had.
  if (!part.exhaustion || !total.exhaustion) return total.exhaustion.reset();
  Exhaustion& covered = *total.exhaustion;
  if (part.exhaustion->preemptions.value_or(UINT32_MAX) < covered.preemptions.value_or(UINT32_MAX))
    covered.preemptions = part.exhaustion->preemptions;
  covered.is_finished &= part.exhaustion->is_finished;
  covered.has_cut_spins |= part.exhaustion->has_cut_spins;
}

}  // namespace stressmin
