// A use after free needs no experiment: the run shows who has freed the object, who has used it,
// and what that thread had last done to make sure of it.

#include "explain/facts/facts.hpp"
#include "explain/facts/locks.hpp"
#include "explain/facts/patterns.hpp"
#include "replay/conflict.hpp"

namespace stressmin {

Findings in_lifetimes(const IndexedRun& failing) {
  const FailureKind kind = failing.run().failure->kind;
  if ((kind != FailureKind::memory && kind != FailureKind::misuse) || failing.size() == 0)
    return {};
  const std::uint32_t use = failing.size() - 1;
  const std::vector<std::uint32_t> conflicts = failing.conflicts_of(failing[use], 0, use);
  const auto found = std::find_if(conflicts.rbegin(), conflicts.rend(), [&](std::uint32_t event) {
    return failing[event].kind == EventKind::free || failing[event].kind == EventKind::destroy;
  });
  if (found == conflicts.rend() || failing[use].kind == EventKind::free) return {};
  const std::uint32_t end = *found;
  const Footprint object = footprint_of(failing[end]);

  // The thread has last touched the object or a pointer to it, or told the other that it may go on.
  std::uint32_t check = failing.previous(use);
  while (check != kNone && check > end) check = failing.previous(check);
  std::uint32_t steps = 0;
  check = failing.own_before(check, [&](const Event& event) {
    const bool has_pointer = accesses_memory(event.kind) && event.size == sizeof(void*) &&
                             overlap({event.value, 1}, object);
    return ++steps > kStepsLookedAt || has_pointer ||
           (has_object(event.kind) && overlap(footprint_of(event), object)) ||
           (changes_variable(event) &&
            failing.use_before(event.address, end, [&](const Event& other) {
              return other.thread == failing[end].thread && &other > &event &&
                     conflict(event, other);
            }) != kNone);
  });

  Findings findings;
  if (check != kNone && steps <= kStepsLookedAt) {
    Finding& region = findings.emplace_back(Finding{
        Finding::Rank::known_pattern,
        0,
        {{failing.step(check), failing.step(end), failing.step(use)}, BugPattern::use_after_free}});
    region.mistake = mistake_of_locking(failing, region.ordering);
  }
  findings.push_back({Finding::Rank::wider_region,
                      0,
                      {{failing.step(end), failing.step(use)}, BugPattern::use_after_free}});
  return findings;
}

}  // namespace stressmin
