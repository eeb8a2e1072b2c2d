#pragma once

#include <array>
#include <vector>

#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// The noise placement heuristics: says before which operations there is noise, and of what rule.
class Placer {
 public:
  /// `noise` has nothing left open.
  Placer(const Noise& noise, const SchedulerHints& hints, Random& random);

  void add_thread() { recent_.emplace_back(); }

  /// Returns null if there is no noise this time.
  const NoiseRule* rule_for(ThreadIndex thread, const Operation& operation);

  [[nodiscard]] const NoiseRule& rule_of(Target target) const {
    return rules_[static_cast<std::size_t>(target)];
  }

 private:
  /// The variables that a thread has used last, in its present call.
  struct Recent {
    CallTag call = CallTag::outside;
    std::array<std::uint64_t, 8> addresses{};
    std::uint8_t next = 0;
  };

  bool is_the_variable(const Operation& operation);
  bool repeats_access(Recent& recent, const Operation& operation);
  std::uint32_t count_visit(LocationId location_id);

  SetOf<Placement> placements_;
  std::array<NoiseRule, kTargetNames.size()> rules_;
  SetOf<Target> own_rules_;
  const SchedulerHints& hints_;
  Random& random_;
  LocationId variable_location_id_ =
      LocationId::none;  // the one variable is what is used here, when its turn comes
  std::uint32_t variable_turn_ = 0;
  std::uint64_t variable_ = 0;
  std::vector<std::uint32_t> visits_;  // by lead
  std::vector<Recent> recent_;
};

}  // namespace stressmin
