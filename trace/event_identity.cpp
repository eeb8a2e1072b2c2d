#include "trace/event_identity.hpp"

#include <map>

namespace stressmin {

EventIdentity identity_of(const Run& run, const Event& event) {
  return {run.threads[event.thread].key, call_tag_of(run, event), stack_hash_of(run, event),
          event.kind};
}

std::uint64_t fingerprint_of(const Run& run) {
  if (!run.is_whole()) return mix(run.totals.digest, run.totals.events);
  std::uint64_t hash = 0;
  for (const Event& event : run.events) {
    const auto [thread, call, stack_hash, kind] = identity_of(run, event);
    hash = mix(hash, static_cast<std::uint64_t>(thread));
    hash = mix(hash, static_cast<std::uint64_t>(call));
    hash =
        mix(hash, static_cast<std::uint64_t>(stack_hash) << 8 | static_cast<std::uint64_t>(kind));
  }
  return hash;
}

std::vector<std::uint32_t> twins_of(const Run& a, const Run& b) {
  using Indices = std::vector<std::uint32_t>;
  std::map<EventIdentity, Indices> in_b;
  for (auto i = static_cast<std::uint32_t>(b.events.size()); i-- > 0;) {
    in_b[identity_of(b, b.events[i])].push_back(i);
  }
  Indices twins;
  for (const Event& event : a.events) {
    Indices& left = in_b[identity_of(a, event)];
    twins.push_back(left.empty() ? kNone : left.back());
    if (!left.empty()) left.pop_back();
  }
  return twins;
}

}  // namespace stressmin
