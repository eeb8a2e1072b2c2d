#include "explore/report_collector.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Each takes a recorded run, and shows all the hazards of that run.
constexpr std::size_t kMostWitnesses = 24;

HazardReport report_of(const Run& run, const Hazard& hazard) {
  HazardReport report{hazard.kind};
  for (const Hazard::Party& party : hazard.parties) {
    const ObjectName* object = object_at(run, party.address, party.event);
    report.parties.push_back({party.thread, party.kind, object == nullptr ? "" : object->name,
                              location_of(run, party.place)});
    if (party.place == kNone) continue;
    for (const SourceLine& frame : run.places[party.place].source) {
      report.parties.back().stack.push_back(describe(run, frame));
    }
  }
  return report;
}

std::string lines_of(const HazardReport& report) {
  std::multiset<std::string> lines;
  for (const HazardReport::Party& party : report.parties) lines.insert(party.location);
  std::string key(1, static_cast<char>(is_race(report.kind) ? Hazard::Kind::race : report.kind));
  for (const std::string& line : lines) key.append(line).append("\n");
  return key;
}

}  // namespace

void HazardList::note(Series& series, std::span<const Sighting> sightings) {
  std::optional<std::uint64_t> last_run;
  for (const Sighting& sighting : sightings) {
    const auto* detected = sighting.as<feedback::Detected>();
    if (detected == nullptr || !wants(detected->kind) || !seen_.insert(detected->identity).second) {
      continue;
    }
    if (last_run != sighting.run) {
      if (witnesses_.size() == kMostWitnesses) continue;
      last_run = sighting.run;
      series.select(sighting.run);
      witnesses_.push_back({series.plan});
    }
    witnesses_.back().identities.push_back(detected->identity);
  }
}

void HazardList::add(const Run& run) {
  for (const Hazard& hazard : run.hazards) {
    if (!wants(hazard.kind) || !described_.insert(hazard.identity).second) continue;
    HazardReport report = report_of(run, hazard);
    const auto [entry, is_new] = by_lines_.try_emplace(lines_of(report), reports_.size());
    if (is_new) {
      reports_.push_back(std::move(report));
    } else if (report.kind > reports_[entry->second].kind) {
      reports_[entry->second] = std::move(report);  // the same race, but witnessed
    }
  }
}

void HazardList::describe(Executor& executor, Summary& summary) {
  const auto is_described = [&](std::uint64_t identity) { return described_.contains(identity); };
  for (const Witness& witness : witnesses_) {
    if (executor.is_out_of_time() || std::ranges::all_of(witness.identities, is_described))
      continue;
    // The detectors have seen no more of a run than this.
    Plan plan = witness.plan;
    plan.limits.events = std::min(plan.limits.events, plan.watched_steps());
    Run run = executor.run(plan).run;
    executor.annotate(run);
    add(run);
  }
  summary.hazards = reports_;
  std::stable_partition(summary.hazards.begin(), summary.hazards.end(),
                        [](const HazardReport& report) { return is_race(report.kind); });
  summary.has_more_hazards = !std::ranges::all_of(seen_, is_described);
}

}  // namespace stressmin
