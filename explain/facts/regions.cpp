// Most failures have an atomic region: one thread is interrupted, others act, and it goes on from a
// state that is no longer true.

#include <algorithm>
#include <set>

#include "explain/facts/facts.hpp"
#include "explain/facts/patterns.hpp"
#include "explain/facts/region_mistakes.hpp"
#include "explain/facts/region_steps.hpp"

namespace stressmin {
namespace {

/// So many of a run's last preemptions are examined, and so many of its last other switches.
constexpr std::size_t kMostPreemptions = 32;
constexpr std::size_t kMostFreeSwitches = 4;

using Rank = Finding::Rank;

bool is_of_a_guard(const Finding& finding) {
  return finding.mistake && finding.mistake->kind <= Mistake::Kind::shared_lock;
}

Rank rank_of(const IndexedRun& failing, const AtomicRegion& region, const Finding& narrowest) {
  if (is_of_a_guard(narrowest)) return Rank::guarded_memory;
  if (narrowest.mistake && narrowest.mistake->kind == Mistake::Kind::no_lock) return Rank::race;
  const CriticalStep& first = narrowest.ordering.steps.front();
  const CriticalStep& last = narrowest.ordering.steps.back();
  if (first.kind == EventKind::atomic_load && last.kind == EventKind::atomic_store &&
      first.address == last.address && failing.next(first.event) == last.event)
    return Rank::certain;
  const BugPattern pattern = narrowest.ordering.pattern;
  const bool is_known = pattern != BugPattern::none && pattern != BugPattern::check_then_act &&
                        pattern != BugPattern::use_before_initialization;
  const bool needs_no_edges = pattern == BugPattern::aba || pattern == BugPattern::use_after_free;
  const bool has_edges = region.edges && region.edges->opening != kNone;
  if (is_known && (has_edges || needs_no_edges)) return Rank::known_pattern;
  const bool misses_change = pattern == BugPattern::lost_wake_up && narrowest.mistake;
  return has_edges || misses_change ? Rank::atomic_region : Rank::wider_region;
}

void give_rank(const IndexedRun& failing, const AtomicRegion& region, Finding& finding) {
  finding.rank = rank_of(failing, region, finding);
  const CriticalStep& first = finding.ordering.steps.front();
  if (is_of_a_guard(finding)) {
    // A region that begins with the unguarded memory tells its story best.
    if (first.address != finding.mistake->steps.front().address) finding.distance += failing.size();
  } else if (finding.rank == Rank::certain) {
    // A lost update may let two threads into code that is meant for one, where they lose more.
    finding.distance = region.taken_over_at;
  } else if (finding.rank == Rank::atomic_region || finding.rank == Rank::known_pattern) {
    // What says more comes first. And an earlier preemption often serves only to let the thread
    // of a later one get there.
    const std::uint32_t tier = finding.mistake ? (region.edges ? 1 : 2)
                               : finding.ordering.pattern != BugPattern::none ? 3
                                                                              : 4;
    finding.distance = tier * failing.size() - region.taken_over_at;
  }
}

/// The test may count who is inside its calls, and then the check itself falls in between.
bool is_probe_of_test(const IndexedRun& failing, const std::vector<CriticalStep>& steps) {
  return restates_check(failing, steps[1]) &&
         function_of(steps[0].call_stack.source) == function_of(steps[1].call_stack.source);
}

/// If the others may come at any time before the last step, the first one is no part of the cause.
void add_order(const IndexedRun& failing, const AtomicRegion& region, CriticalOrdering order,
               Findings& findings) {
  const std::uint32_t opening = region.edges->opening;
  const bool has_no_first_step = findings.empty();
  if (opening != kNone && has_no_first_step) {
    std::vector<CriticalStep>& steps =
        findings.emplace_back(Finding{Rank::wider_region, 0, order}).ordering.steps;
    steps.insert(steps.begin(), failing.step(opening));
  }
  if (order.pattern != BugPattern::use_before_initialization || only_restates_check(failing, order))
    return;
  findings.push_back(
      {has_no_first_step || opening == kNone ? Rank::known_pattern : Rank::rare_order, 0,
       std::move(order)});
}

/// A lock around the one access may not be enough, if the region has to be a single critical
/// section. This ranks below the missing lock, and so counts only if that is refuted.
Finding without_its_guard(const IndexedRun& failing, const AtomicRegion& region, Finding finding) {
  finding.mistake.reset();
  give_rank(failing, region, finding);
  finding.rank = std::max(finding.rank, Rank::atomic_region);
  return finding;
}

Findings findings_of(const IndexedRun& failing, const IndexedRun& passing,
                     const AtomicRegion& region) {
  RegionSteps steps = steps_of(failing, region);
  Findings findings;
  for (auto& [ordering, width] : steps.violations) {
    Finding finding{Rank::wider_region, width, std::move(ordering)};
    finding.mistake = mistake_in(failing, passing, finding.ordering);
    if (findings.empty() || is_of_a_guard(finding)) give_rank(failing, region, finding);
    // What the code has reckoned with is no mistake, and neither is a wider region around it.
    if (findings.empty() && ends_in_failed_attempt(failing, finding.ordering))
      return finding.mistake ? Findings{std::move(finding)} : Findings();
    if (finding.rank >= Rank::atomic_region && is_probe_of_test(failing, finding.ordering.steps))
      finding.rank = Rank::restates_check;
    findings.push_back(std::move(finding));
  }
  if (!findings.empty() && is_of_a_guard(findings.front()))
    findings.push_back(without_its_guard(failing, region, findings.front()));
  if (steps.order) add_order(failing, region, std::move(*steps.order), findings);
  return findings;
}

/// Returns whether the thread that is left at this event is between a load and a store of one word.
bool splits_an_update(const IndexedRun& indexed, std::uint32_t taken_over_at) {
  const Event& load = indexed[taken_over_at - 1];
  const std::uint32_t next = indexed.next(taken_over_at - 1);
  return load.kind == EventKind::atomic_load && next != kNone &&
         indexed[next].kind == EventKind::atomic_store && indexed[next].address == load.address;
}

/// Returns the steps that the threads of a hang have taken since they last woke up.
std::set<std::uint32_t> steps_to_last_waits(const IndexedRun& failing) {
  std::set<std::uint32_t> steps;
  for (const Waiter* waiter : chief_waiters(*failing.run().failure)) {
    if (waiter->spinning || steps.size() > kMostPreemptions * kStepsLookedAt) continue;
    std::uint32_t count = 0;
    for (std::uint32_t index = failing.last_of(waiter->thread);
         index != kNone && !ends_wait(failing[index]) && ++count <= kStepsLookedAt;
         index = failing.previous(index))
      steps.insert(index);
  }
  return steps;
}

}  // namespace

AtomicRegion region_at(const IndexedRun& failing, std::uint32_t taken_over_at) {
  return {failing[taken_over_at - 1].thread, taken_over_at,
          std::min(failing.next(taken_over_at - 1), failing.size())};
}

Findings in_region(const IndexedRun& failing, const IndexedRun& passing,
                   const AtomicRegion& region) {
  Findings findings = findings_of(failing, passing, region);
  for (Finding& finding : findings) finding.interruption = region.taken_over_at;
  return findings;
}

Findings in_interruptions(const IndexedRun& failing, const IndexedRun& passing) {
  Findings findings;
  std::size_t preemptions = 0;
  std::size_t free_switches = 0;
  const std::set<std::uint32_t> last_ways = steps_to_last_waits(failing);
  for (std::uint32_t index = failing.size(); index-- > 1;) {
    const Event& left = failing[index - 1];
    const bool is_preempted = (failing[index].flags & kPreempts) != 0;
    const bool has_paused = failing.next(index - 1) != kNone && left.kind != EventKind::wait &&
                            failing[failing.next(index - 1)].kind != EventKind::join;
    if (left.thread == failing[index].thread || !(is_preempted || has_paused) ||
        number_of(failing.run(), index) != number_of(failing.run(), index - 1) + 1)
      continue;
    if (!splits_an_update(failing, index) && !last_ways.contains(index - 1) &&
        (is_preempted ? ++preemptions > kMostPreemptions : ++free_switches > kMostFreeSwitches))
      continue;
    for (Finding& finding : in_region(failing, passing, region_at(failing, index))) {
      // Threads give way all the time, so only a known mistake makes much of that. And a region
      // whose edges are known comes before any of these.
      if (!is_preempted && finding.rank == Rank::wider_region) finding.rank = Rank::rare_order;
      if (finding.rank != Rank::atomic_region)
        finding.distance += (is_preempted ? 4 : 8) * failing.size();
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace stressmin
