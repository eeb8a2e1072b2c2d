#include "monitor/engine/signature.hpp"

#include <algorithm>
#include <vector>

namespace stressmin {

std::uint64_t signature_of(const Failure& failure, const RunState& run,
                           LocationResolver& resolver) {
  std::uint64_t hash = mix(variety_signature(failure), static_cast<std::uint64_t>(failure.kind));
  if (failure.is_endless_run()) return hash;
  if (failure.waiters.empty())
    return mix(hash, failure.location.empty() ? static_cast<std::uint64_t>(resolver.capture())
                                              : hash_text(failure.location));

  std::vector<const Waiter*> stuck = wait_cycle(failure);
  if (stuck.empty()) {
    for (const Waiter& waiter : failure.waiters) stuck.push_back(&waiter);
  }
  std::vector<LocationId> location_ids;
  location_ids.reserve(stuck.size());
  for (const Waiter* waiter : stuck)
    location_ids.push_back(run.pending(waiter->thread).location_id);
  std::ranges::sort(location_ids);
  location_ids.erase(std::unique(location_ids.begin(), location_ids.end()), location_ids.end());
  for (const LocationId location_id : location_ids)
    hash = mix(hash, static_cast<std::uint64_t>(location_id));
  return hash;
}

}  // namespace stressmin
