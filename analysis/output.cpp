#include "analysis/output.hpp"

#include <string>

namespace stressmin {
namespace {

std::string verb_for(const Deed& deed) {
  return (deed.is_atomic() ? "atomic " : "") + std::string(name_of(deed.kind));
}

}  // namespace

void Findings::begin_run(const Plan& plan) {
  ++run_;
  races_fail_test_ = plan.limits.races_fail_test;
  is_exhaustive_ = plan.schedule.as<strategy::Path>() != nullptr;
  has_witnessed_race_ = false;
  gauges_ = plan.gauges;
  races_.clear();
  failure_.reset();
}

void Findings::report(Hazard::Kind kind, std::span<const Time> parties) {
  const Deed& first = history_[parties.front()];
  const Deed& last = history_[parties.back()];
  auto identity = static_cast<std::uint64_t>(kind);
  for (const Time party : parties)
    identity += scramble(static_cast<std::uint64_t>(history_[party].site));
  if (is_race(kind) && gauges_.needs_races()) races_.push_back({first.time, last.time});
  if (kind == Hazard::Kind::witnessed_race && !std::exchange(has_witnessed_race_, true))
    logbook_.write(feedback::RaceWitnessed());
  if (is_race(kind) && races_fail_test_ && !failure_) {
    failure_ = {.kind = FailureKind::race,
                .variety = std::to_string(identity),  // until the driver knows the two lines
                .message = verb_for(last),
                .place = last.place,
                .mentions = {{verb_for(first), first.thread, first.place}}};
  }

  if (std::exchange(last_run_[identity], run_) != 0) return;
  logbook_.write(feedback::Detected{identity, kind});
  if (observer_ == nullptr) return;
  Hazard hazard{kind, identity};
  for (const Time party : parties) {
    const Deed& deed = history_[party];
    hazard.parties.push_back({deed.thread, deed.kind, deed.address, deed.place, deed.event_index});
  }
  observer_->on_hazard(hazard);
}

void Findings::suggest(const Deed& waiting, const Deed& overtaking) {
  const Spot at = history_.approach_to(waiting, overtaking);
  if (at != Spot::none && overtaking.spot != Spot::none) {
    tell_suspicion({at, overtaking.spot});
  }
}

}  // namespace stressmin
