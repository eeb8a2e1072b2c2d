#include "search/analysis/output.hpp"

#include <algorithm>
#include <string>

namespace stressmin {
namespace {

std::string verb_for(const IndexedEvent& event) {
  return (event.is_atomic() ? "atomic " : "") + std::string(name_of(event.kind));
}

}  // namespace

void AnalysisOutput::begin_run(const Plan& plan) {
  has_weak_memory_ = plan.scenario.memory != MemoryModel::sc;
  ++run_;
  plan_ = &plan;
  is_exhaustive_ = plan.schedule.as<strategy::Path>() != nullptr;
  has_witnessed_race_ = false;
  coverage_options_ = plan.coverage_options;
  races_.clear();
  failure_.reset();
}

bool AnalysisOutput::fails_test(std::uint64_t places, bool is_weak) const {
  const Limits& limits = plan_->limits;
  if (std::ranges::count(limits.tolerated_races, places) > 0) return false;
  if (limits.weak_races_fail_test) return is_weak;
  return limits.races_fail_test && (plan_->sought_race == 0 || plan_->sought_race == places);
}

void AnalysisOutput::report(DetectorReport::Kind kind, std::span<const Time> accesses,
                            bool is_weak) {
  const IndexedEvent& first = log_[accesses.front()];
  const IndexedEvent& last = log_[accesses.back()];
  auto identity = static_cast<std::uint64_t>(kind);
  for (const Time access : accesses)
    identity += scramble(static_cast<std::uint64_t>(log_[access].stack_hash));
  if (is_race(kind) && coverage_options_.needs_races()) races_.push_back({first.time, last.time});
  if (kind == DetectorReport::Kind::witnessed_race && !std::exchange(has_witnessed_race_, true))
    sink_.write(feedback::RaceWitnessed());
  if (is_race(kind) && failure_) return;  // The failure stays the last race of its run.
  const bool fails =
      is_race(kind) && fails_test(identity - static_cast<std::uint64_t>(kind), is_weak);
  if (fails) {
    failure_ = {.kind = FailureKind::race,
                .variety = std::to_string(identity),  // until the driver knows the two lines
                .message = verb_for(last),
                .call_stack = last.call_stack,
                .mentions = {{verb_for(first), first.thread, first.call_stack}}};
  }

  if (std::exchange(last_run_[identity], run_) != 0 && !fails) return;
  sink_.write(feedback::Detected{identity, kind});
  if (event_sink_ == nullptr) return;
  DetectorReport detector_report{kind, identity};
  for (const Time access : accesses) {
    const IndexedEvent& event = log_[access];
    detector_report.accesses.push_back(
        {event.thread, event.kind, event.address, event.call_stack, event.event_index});
  }
  event_sink_->on_detector_report(detector_report);
}

void AnalysisOutput::suggest(const IndexedEvent& waiting, const IndexedEvent& overtaking) {
  const LocationId at = log_.approach_to(waiting, overtaking);
  if (at != LocationId::none && overtaking.location_id != LocationId::none) {
    send_suspicion({at, overtaking.location_id});
  }
}

}  // namespace stressmin
