#include "replay/plan/noise.hpp"

#include <algorithm>

namespace stressmin {

std::optional<Target> target_of(EventKind kind) {
  using enum EventKind;
  switch (kind) {
    case read:
    case atomic_load: return Target::read;
    case write:
    case atomic_store:
    case free: return Target::write;
    case atomic_update: return Target::update;
    case lock:
    case lock_shared:
    case try_lock: return Target::lock;
    case unlock: return Target::unlock;
    case wait: return Target::wait;
    case notify:
    case notify_all: return Target::notify;
    case acquire:
    case release: return Target::semaphore;
    case arrive: return Target::barrier;
    case once_begin:
    case once_end: return Target::once;
    case spawn: return Target::spawn;
    case join: return Target::join;
    case sleep:
    case yield: return Target::sleep;
    case receive:
    case send:
    case poll: return Target::descriptor;
    default: return std::nullopt;
  }
}

void NoiseRule::inherit(const NoiseRule& other) {
  if (seedings.empty()) seedings = other.seedings;
  if (!has_random_strength) has_random_strength = other.has_random_strength;
  if (!frequency) frequency = other.frequency;
  if (!strength) strength = other.strength;
}

Noise Noise::at_random(Random& random, bool may_tamper) {
  constexpr auto kFrequencies = std::to_array<std::uint32_t>({5, 20, 50, 100, 200, 350, 500, 800});
  constexpr auto kStrengths = std::to_array<std::uint32_t>({1, 2, 5, 10, 20, 100});
  Noise noise{SetOf<Placement>::only(static_cast<Placement>(random.below(kPlacementNames.size())))};
  noise.general = {
      SetOf<Seeding>::only(static_cast<Seeding>(random.below(kSeedingNames.size() - 1))),
      random.any_of(kFrequencies), random.any_of(kStrengths), random.one_in(2)};
  // By itself it makes no switch.
  if (noise.general.seedings.has(Seeding::inverse)) noise.general.seedings.add(Seeding::mixed);
  if (random.one_in(4)) noise.general.seedings.add(Seeding::halt_one_thread);
  if (random.one_in(2) && may_tamper) noise.general.seedings.add(Seeding::timeout_tamper);
  return noise;
}

void Noise::inherit(const Noise& other) {
  if (placements.empty()) placements = other.placements;
  // A strength that is given is a fixed one, unless the user says otherwise.
  if (general.strength && !general.has_random_strength) general.has_random_strength = false;
  general.inherit(other.general);
  for (std::size_t target = 0; target < rules.size(); ++target)
    rules[target].inherit(other.rules[target]);
}

bool Noise::tampers() const {
  const auto does = [](const NoiseRule& rule) {
    return rule.seedings.has(Seeding::timeout_tamper);
  };
  return does(general) || std::ranges::any_of(rules, does);
}

}  // namespace stressmin
