// A wait may end although its condition is false, so the waiter has to test that again.

#include <algorithm>
#include <map>
#include <set>

#include "explain/facts/facts.hpp"
#include "explain/facts/patterns.hpp"
#include "explain/facts/waits.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// So many of the last wake-ups at one place are looked at.
constexpr std::size_t kMostWakeUps = 64;

using Rank = Finding::Rank;

/// Returns the mistake if the thread has gone on from this wait without reading, at the same line,
/// any of what it had read before it.
std::optional<Mistake> lacks_second_look(const IndexedRun& indexed, std::uint32_t event) {
  const Wait wait = wait_at(indexed, event);
  if (wait.reads.empty() || indexed[event].size != 0 || wait.end == indexed.size() ||
      indexed[wait.end].kind == EventKind::timeout)
    return std::nullopt;
  const auto line_of = [&](std::uint32_t index) {
    return location_of(indexed.run(), indexed.frames_of(index));
  };
  std::set<std::string> lines;
  for (const std::uint32_t read : wait.reads) lines.insert(line_of(read));
  const std::uint32_t lock = indexed.lock_at(event, indexed[event].value);
  if (lock == kNone || wait.reads.front() < lock) return std::nullopt;
  // The accesses of a thread that is alone are no events.
  if (indexed.own_after(wait.end, [](const Event& each) { return accesses_memory(each.kind); }) ==
      kNone)
    return std::nullopt;
  // A caller may test the condition again, as long as the thread has not acted on it by then.
  const auto acts = [&](const Event& step) {
    return changes_variable(step) && std::ranges::any_of(wait.reads, [&](std::uint32_t read) {
             return indexed[read].address == step.address && only_reads(indexed[read].kind);
           });
  };
  bool has_acted = false;
  std::uint32_t steps = 0;
  for (std::uint32_t index = wait.end; index != kNone && ++steps <= kStepsLookedAt;
       index = indexed.next(index)) {
    const Event& step = indexed[index];
    if (step.kind == EventKind::wait || (only_reads(step.kind) && lines.contains(line_of(index))))
      return std::nullopt;
    has_acted |= acts(step);
    if (has_acted && step.kind == EventKind::unlock) break;
  }
  return Mistake{Mistake::Kind::no_second_look,
                 {wait.step, indexed.step(wait.reads.front())},
                 function_of(indexed.frames_of(event))};
}

/// Returns the check, the step of another thread that has made it false again after the notify, and
/// the use. Returns nothing if there are no such steps.
CriticalOrdering theft_after(const IndexedRun& indexed, std::uint32_t wait) {
  for (const std::uint32_t check : wait_at(indexed, wait).reads) {
    const Event& checked = indexed[check];
    const std::uint32_t use = indexed.use_from(checked.address, wait, [&](const Event& event) {
      return event.thread == checked.thread && event.address == checked.address;
    });
    if (use == kNone || indexed[use].value != checked.value) continue;
    const std::vector<std::uint32_t> changes = indexed.conflicts_of(checked, wait, use);
    if (!changes.empty())
      return {{indexed.step(check), indexed.step(changes.back()), indexed.step(use)}};
  }
  return {};
}

/// Returns whether nothing that the wait is about has changed, or whether another caller of the
/// same function has used up the change since the notify.
bool wakes_in_vain(const IndexedRun& indexed, const Wait& wait) {
  const std::uint32_t notify =
      indexed.use_before(wait.step.address, wait.end, [&](const Event& event) {
        return event.kind == EventKind::notify_all || chosen_by(event) == wait.step.thread;
      });
  const std::string function = function_of(indexed.frames_of(wait.step));
  bool has_changed = false;
  for (const std::uint32_t read : wait.reads) {
    const std::vector<std::uint32_t> changes =
        indexed.conflicts_of(indexed[read], wait.begin, wait.end);
    if (changes.empty()) continue;
    if (changes.back() > notify && is_inside(indexed.frames_of(changes.back()), function))
      return true;
    has_changed |= indexed[changes.back()].value != indexed[read].value;
  }
  return !has_changed;
}

/// A wait without a loop is often harmless. It is suspected if its condition is still false, or if
/// its thread goes straight on to fail.
void review_wake_ups(const IndexedRun& indexed, Findings& findings) {
  const Failure& failure = *indexed.run().failure;
  const std::uint32_t last_lock =
      failure.thread == kNone || !failure.waiters.empty()
          ? kNone
          : indexed.own_before(indexed.last_of(failure.thread), [](const Event& event) {
              return takes_lock(event.kind) || event.kind == EventKind::reenter;
            });
  std::map<CallStackIndex, std::size_t> reviews;
  for (std::uint32_t index = indexed.size(); index-- > 0;) {
    const std::uint32_t event = indexed.previous(index);
    if (indexed[index].kind != EventKind::reenter || event == kNone ||
        indexed[event].kind != EventKind::wait ||
        ++reviews[indexed[event].call_stack] > kMostWakeUps)
      continue;
    std::optional<Mistake> mistake = lacks_second_look(indexed, event);
    if (!mistake) reviews[indexed[event].call_stack] = kMostWakeUps;
    if (!mistake || (index != last_lock && !wakes_in_vain(indexed, wait_at(indexed, event))))
      continue;
    reviews[indexed[event].call_stack] = kMostWakeUps;
    if (CriticalOrdering theft = theft_after(indexed, event); !theft.steps.empty())
      findings.push_back({Rank::known_pattern, 0, std::move(theft), mistake});
    findings.push_back({Rank::known_pattern, 1, {}, std::move(mistake)});
  }
}

void review_spurious_step(const IndexedRun& indexed, Findings& findings) {
  for (std::uint32_t index = indexed.size(); index-- > 0;) {
    if ((indexed[index].flags & kSpurious) == 0) continue;
    findings.push_back({Rank::certain,
                        0,
                        {{indexed.step(index)}, BugPattern::spurious_step},
                        indexed[index].kind == EventKind::wait ? lacks_second_look(indexed, index)
                                                               : std::nullopt});
    return;
  }
}

}  // namespace

Findings in_wake_ups(const IndexedRun& failing) {
  Findings findings;
  review_spurious_step(failing, findings);
  review_wake_ups(failing, findings);
  return findings;
}

}  // namespace stressmin
