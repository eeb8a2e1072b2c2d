#include "explain/cause/repair.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "explain/cause/added_lock.hpp"
#include "explain/facts/locks.hpp"

namespace stressmin {
namespace {

/// Returns the locks that the run takes at any of these sites.
Addresses locks_at(const IndexedRun& indexed, const Sites& sites,
                   const std::set<Sites::Site>& wanted) {
  Addresses locks;
  for (std::uint32_t index = 0; index < indexed.size(); ++index) {
    if (takes_lock(indexed[index].kind) && wanted.contains(sites.of(indexed.run(), index)))
      locks.insert(indexed[index].address);
  }
  return locks;
}

/// Returns the sites that some thread has passed on its way from a first step to a last one.
std::set<Sites::Site> sites_between(const IndexedRun& indexed, const Sites& sites,
                                    Sites::Site first, Sites::Site last) {
  struct Way {
    CallStackIndex first = kNone;
    std::vector<Sites::Site> sites;
    const CallStack* last = nullptr;  // One line may have several last steps.
  };
  std::map<ThreadIndex, Way> ways;
  std::set<Sites::Site> inside;
  for (std::uint32_t index = 0; index < indexed.size(); ++index) {
    const Event& event = indexed[index];
    const CallStack& stack = stack_of(indexed.run(), index);
    const Sites::Site site = sites.of(indexed.run(), index);
    auto way = ways.find(event.thread);
    if (way != ways.end() &&
        (!sites.is_inside(stack) ||
         (way->second.last != nullptr && !same_lines(way->second.last->source, stack.source)) ||
         (site == first && way->second.first == event.call_stack &&
          (way->second.last != nullptr || site != last)))) {
      ways.erase(way);
      way = ways.end();
    }
    if (way == ways.end()) {
      if (site == first) ways[event.thread].first = event.call_stack;
      continue;
    }
    if (site == last) {
      inside.insert(way->second.sites.begin(), way->second.sites.end());
      way->second.sites.clear();
      way->second.last = &stack;
    }
    way->second.sites.push_back(site);
  }
  return inside;
}

Constraint atomicity_of(const CriticalStep& first, const CriticalStep& last,
                        std::span<const CriticalStep> intruders, const KnownRuns& known) {
  const IndexedRun& failing = known.front();
  const std::optional<CommonFrame> common =
      common_frame(first.call_stack.source, last.call_stack.source);
  const Sites sites(common ? first.call_stack.source[common->in_first].function : "");
  std::set<Sites::Site> inside;
  for (const IndexedRun& indexed : known)
    inside.merge(sites_between(indexed, sites, sites.of(first), sites.of(last)));
  Places places(known);
  bool waits = false;
  // The failing run may have ended while the thread was on its way.
  for (std::uint32_t index = failing.next(first.event); index < last.event;
       index = failing.next(index)) {
    inside.insert(sites.of(failing.run(), index));
    waits |= failing[index].kind == EventKind::wait;
  }
  // The thread has to have the locks that it needs on its way before it sets out.
  std::set<Sites::Site> way = inside;
  way.insert(sites.of(last));
  for (const IndexedRun& indexed : known)
    add_rivals(places, indexed, locks_at(indexed, sites, way));
  if (takes_lock(last.kind)) add_rivals(places, failing, {last.address});
  places.give(Constraint::kLast, last.call_stack, last.kind);
  places.give(Constraint::kFirst, sites, {sites.of(first)});
  places.give(Constraint::kLast, sites, {sites.of(last)});
  places.give(Constraint::kInside, sites, inside);

  // A thread that was held inside a lock could keep the one in the atomic region out.
  for (const CriticalStep& intruder : intruders) {
    give_to_line(places, Constraint::kIntruder, failing,
                 failing.step(approach_to(failing, intruder.event, last.event)));
  }
  if (waits)
    give_to_line(places, Constraint::kIntruder, failing,
                 failing.step(approach_to(failing, first.event, kNone)));
  return {Constraint::Kind::atomicity, places.all()};
}

/// Returns the innermost function of the user's at which `step` differs from `other`.
std::string distinguishing_function(const IndexedRun& failing, const CriticalStep& step,
                                    const CriticalStep& other) {
  const Frames own = failing.frames_of(step);
  const Frames theirs = failing.frames_of(other);
  const auto differing =
      std::mismatch(own.begin(), own.end(), theirs.begin(), theirs.end(), same_line).first;
  return differing == own.end() ? "" : differing->function;
}

/// The two steps are of `failing`.
Constraint order_of(const IndexedRun& failing, const CriticalStep& early, const CriticalStep& late,
                    const KnownRuns& known) {
  const Run& run = failing.run();
  const CriticalStep held = failing.step(approach_to(failing, early.event, late.event));
  const Sites early_sites(distinguishing_function(failing, early, late));
  const Sites late_sites(distinguishing_function(failing, late, early));
  const Sites::Site first = early_sites.of(held);
  const Sites::Site last = late_sites.of(late);

  Constraint::Occurrences wanted{
      .first = 0, .last = late.is_reached() ? 0U : 1U, .by_object = held.address == late.address};
  wanted.by_thread = early_sites.of(early) == last && late.thread != kNone;
  wanted.first_thread = run.threads[early.thread].key;
  if (wanted.by_thread) wanted.last_thread = run.threads[late.thread].key;
  const auto counts = [&](std::uint32_t index, const CriticalStep& model) {
    return (!wanted.by_object || failing[index].address == model.address) &&
           (!wanted.by_thread || failing[index].thread == model.thread);
  };
  for (std::uint32_t index = 0; index < failing.size() && index <= late.event; ++index) {
    const bool is_put_off = index >= held.event && failing[index].thread == early.thread;
    if (index <= held.event && early_sites.of(run, index) == first && counts(index, held))
      ++wanted.first;
    if (!is_put_off && late_sites.of(run, index) == last && counts(index, late)) ++wanted.last;
  }

  Places places(known);
  places.give(Constraint::kLast, late.call_stack, late.kind);
  places.give(Constraint::kFirst, early_sites, {first});
  places.give(Constraint::kLast, late_sites, {last});
  return {Constraint::Kind::order, places.with_roles(), wanted};
}

/// A run ends at its first use of freed memory. One that has failed in spite of the repair may show
/// the next use, which the free has to wait for too.
Constraint free_after_use(const CriticalOrdering& ordering, const KnownRuns& known) {
  const CriticalStep& use = ordering.steps.back();
  const Sites sites("");
  for (auto other = known.rbegin(); other + 1 != known.rend(); ++other) {
    const Findings findings = other->run().failure ? in_lifetimes(*other) : Findings();
    if (findings.empty()) continue;
    const std::vector<CriticalStep>& steps = findings.front().ordering.steps;
    if (sites.of(steps.front()) == sites.of(ordering.steps.front()) &&
        sites.of(steps.back()) != sites.of(use))
      return order_of(*other, steps.front(), steps.back(), known);
  }
  return order_of(known.front(), ordering.steps.front(), use, known);
}

/// Wakes the threads at the line of the wait whenever the first step of the mistake is taken.
Constraint wake_up_for(const Mistake& mistake, const KnownRuns& known) {
  Places places(known);
  const Sites sites(mistake.function);
  places.give(Constraint::kFirst, sites, {sites.of(mistake.steps[0])});
  give_to_line(places, Constraint::kLast, known.front(), mistake.steps[1]);
  return {Constraint::Kind::wake_up, places.with_roles()};
}

/// Keeps a step out for as long as the state that it has found is set.
Constraint wait_for_reset(const Finding& finding, const KnownRuns& known) {
  const IndexedRun& failing = known.front();
  Places places(known);
  give_to_line(places, Constraint::kIntruder, failing,
               failing.step(approach_to(failing, finding.ordering.steps.front().event, kNone)));
  give_to_line(places, Constraint::kFirst, failing, finding.mistake->steps.back());
  give_to_line(places, Constraint::kLast, failing, finding.ordering.steps.back());
  return {Constraint::Kind::passing_state, places.with_roles()};
}

Repair repair_for(const CriticalOrdering& ordering, const KnownRuns& known) {
  const std::span<const CriticalStep> steps = ordering.steps;
  if (ordering.pattern == BugPattern::spurious_step) {
    return {.forbidden = steps.front().kind == EventKind::wait
                             ? &NondeterminismOptions::spurious_wakeups
                             : &NondeterminismOptions::spurious_cas_failures};
  }
  if (ordering.is_atomicity_violation())
    return {{atomicity_of(steps.front(), steps.back(), steps.subspan(1, steps.size() - 2), known)}};
  if (ordering.pattern == BugPattern::use_after_free) return {{free_after_use(ordering, known)}};
  if (ordering.pattern != BugPattern::lock_order_cycle)
    return {{order_of(known.front(), steps.front(), steps.back(), known)}};

  Repair repair;
  const std::size_t threads = steps.size() / 2;
  for (std::size_t i = 0; i < threads; ++i)
    repair.constraints.push_back(
        atomicity_of(steps[i], steps[threads + i], steps.first(threads), known));
  return repair;
}

}  // namespace

std::optional<Repair> repair_for(const Finding& finding, const KnownRuns& known) {
  using enum Mistake::Kind;
  const Mistake::Kind kind = finding.mistake ? finding.mistake->kind : no_write;
  if (kind == missing_lock || kind == shared_lock || kind == no_lock)
    return Repair{{added_lock(finding, known)}};
  // A semaphore would have to be given a permit, which is no harmless thing.
  if ((kind == missing_notify || kind == early_notify || kind == taken_wake_up) &&
      finding.mistake->steps[1].kind == EventKind::wait)
    return Repair{{wake_up_for(*finding.mistake, known)}};
  if (kind == still_set) return Repair{{wait_for_reset(finding, known)}};
  if (finding.ordering.steps.empty()) return std::nullopt;
  return repair_for(finding.ordering, known);
}

}  // namespace stressmin
