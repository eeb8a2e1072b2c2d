// A use after free needs no experiment: the run shows who has freed the object, who has used it,
// and what that thread had last done to make sure of it.

#include "explain/facts/facts.hpp"
#include "explain/facts/locks.hpp"
#include "explain/facts/patterns.hpp"
#include "replay/conflict.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Returns the step of another thread that has freed or destroyed the object of `use`, or kNone.
std::uint32_t end_of_object(const IndexedRun& failing, std::uint32_t use) {
  const std::vector<std::uint32_t> conflicts = failing.conflicts_of(failing[use], 0, use);
  for (const std::uint32_t event : Backwards{conflicts}) {
    if (failing[event].kind == EventKind::free || failing[event].kind == EventKind::destroy)
      return event;
  }
  return kNone;
}

/// Returns the user's last step before the `end` that has touched the object or a pointer to it, or
/// has told the other thread that it may go on. Returns kNone if there is none.
std::uint32_t last_check(const IndexedRun& failing, std::uint32_t use, std::uint32_t end) {
  const Footprint object = footprint_of(failing[end]);
  std::uint32_t steps = 0;
  for (std::uint32_t index = use; index != kNone && ++steps <= kStepsLookedAt;
       index = failing.previous(index)) {
    const Event& event = failing[index];
    if (index > end || !has_object(event.kind) || is_bookkeeping(failing, index)) continue;
    const bool has_pointer = accesses_memory(event.kind) && event.size == sizeof(void*) &&
                             overlap({event.value, 1}, object);
    const bool is_seen =
        changes_variable(event) && failing.use_from(event.address, index, [&](const Event& other) {
          return other.thread == failing[end].thread && conflict(event, other);
        }) < end;
    if (has_pointer || is_seen || overlap(footprint_of(event), object)) return index;
  }
  return kNone;
}

}  // namespace

Findings in_lifetimes(const IndexedRun& failing) {
  const Failure& failure = *failing.run().failure;
  if ((failure.kind != FailureKind::memory && failure.kind != FailureKind::misuse) ||
      failing.size() == 0)
    return {};
  // The failing step is no event if its thread was alone.
  const std::uint32_t use = failing.size() - 1;
  if (failing[use].thread != failure.thread || failing[use].kind == EventKind::free ||
      location_of(failing.run(), failing[use].call_stack) !=
          location_of(failing.run(), failure.call_stack))
    return {};
  const std::uint32_t end = end_of_object(failing, use);
  if (end == kNone) return {};

  Findings findings = {{Finding::Rank::wider_region,
                        0,
                        {{failing.step(end), failing.step(use)}, BugPattern::use_after_free}}};
  if (const std::uint32_t check = last_check(failing, use, end); check != kNone) {
    CriticalOrdering region{{failing.step(check), failing.step(end), failing.step(use)},
                            BugPattern::use_after_free};
    std::optional<Mistake> mistake = mistake_of_locking(failing, region);
    const bool races = mistake && mistake->kind <= Mistake::Kind::no_lock;
    findings.push_back({races ? Finding::Rank::race : Finding::Rank::known_pattern,
                        races ? kNone : 0, std::move(region), std::move(mistake)});
  }
  return findings;
}

}  // namespace stressmin
