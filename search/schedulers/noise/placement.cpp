#include "search/schedulers/noise/placement.hpp"

#include <algorithm>
#include <bit>

namespace stressmin {

Placer::Placer(const Noise& noise, const SchedulerHints& hints, Random& random)
    : placements_(noise.placements), rules_(noise.rules), hints_(hints), random_(random) {
  for (std::size_t target = 0; target < rules_.size(); ++target) {
    if (rules_[target] != NoiseRule()) own_rules_.add(static_cast<Target>(target));
    rules_[target].inherit(noise.general);
  }
  // The heuristic's point is to hold one kind of access up and to hurry the other along.
  if (placements_.has(Placement::read_write) && !own_rules_.has(Target::read) &&
      !own_rules_.has(Target::write)) {
    rules_[static_cast<std::size_t>(Target::read)].seedings = SetOf<Seeding>::only(Seeding::yield);
  }
  if (placements_.has(Placement::coverage)) visits_.resize(hints.approaches.size());
  if (placements_.has(Placement::shared_one) && !hints.contended.empty()) {
    variable_location_id_ = random.any_of(hints.contended);
    std::uint32_t passes = 0;
    for (const LocationCount& count : hints.profile)
      passes += count.location_id == variable_location_id_ ? count.steps : 0;
    variable_turn_ = random.one_in(2) ? 0 : random.below(passes);
  }
}

const NoiseRule* Placer::rule_for(ThreadIndex thread, const Operation& operation) {
  const std::optional<Target> target = target_of(operation.kind);
  if (!target) return nullptr;
  const bool is_access = *target <= Target::update;
  bool is_placed =
      placements_.has(Placement::random_all) || (!is_access && own_rules_.has(*target));
  if (is_access &&
      !(is_plain_access(operation.kind) && hints_.filter.is_local(operation.location_id))) {
    is_placed |= placements_.has(Placement::shared_all) || placements_.has(Placement::read_write);
    is_placed |= placements_.has(Placement::shared_one) && is_the_variable(operation);
    is_placed |= placements_.has(Placement::pattern) && repeats_access(recent_[thread], operation);
  }
  const NoiseRule& rule = rule_of(*target);
  std::uint32_t odds = kHighestFrequency;
  if (!is_placed) {
    // The more often a place is passed, the less often it gets noise.
    odds *= placements_.has(Placement::coverage)
                ? std::bit_width(count_visit(operation.location_id))
                : 0;
  }
  return odds != 0 && random_.below(odds) < *rule.frequency ? &rule : nullptr;
}

bool Placer::is_the_variable(const Operation& operation) {
  if (variable_ == 0 && operation.location_id == variable_location_id_ && variable_turn_-- == 0)
    variable_ = operation.address;
  return operation.address == variable_;
}

bool Placer::repeats_access(Recent& recent, const Operation& operation) {
  if (recent.call != operation.call) recent = {operation.call};
  if (std::ranges::count(recent.addresses, operation.address) > 0) return true;
  recent.addresses[recent.next++ % recent.addresses.size()] = operation.address;
  return false;
}

/// Counts a visit, and returns how many there have been, or 0 if no conflict begins at the
/// location.
std::uint32_t Placer::count_visit(LocationId location_id) {
  const auto found = std::ranges::lower_bound(hints_.approaches, location_id);
  if (found == hints_.approaches.end() || *found != location_id) return 0;
  return ++visits_[static_cast<std::size_t>(found - hints_.approaches.begin())];
}

}  // namespace stressmin
