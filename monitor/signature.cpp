#include "monitor/signature.hpp"

#include <algorithm>
#include <vector>

namespace stressmin {

std::uint64_t signature_of(const Failure& failure, const RunState& run, Spotter& spotter) {
  std::uint64_t hash = mix(variety_signature(failure), static_cast<std::uint64_t>(failure.kind));
  if (failure.waiters.empty())
    return mix(hash, failure.location.empty() ? static_cast<std::uint64_t>(spotter.capture())
                                              : hash_text(failure.location));

  std::vector<const Waiter*> stuck = wait_cycle(failure);
  if (stuck.empty()) {
    for (const Waiter& waiter : failure.waiters) stuck.push_back(&waiter);
  }
  std::vector<Spot> spots;
  spots.reserve(stuck.size());
  for (const Waiter* waiter : stuck) spots.push_back(run.pending(waiter->thread).spot);
  std::ranges::sort(spots);
  spots.erase(std::unique(spots.begin(), spots.end()), spots.end());
  for (const Spot spot : spots) hash = mix(hash, static_cast<std::uint64_t>(spot));
  return hash;
}

}  // namespace stressmin
