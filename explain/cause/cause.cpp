#include "explain/cause/cause.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "explain/cause/edges.hpp"
#include "explain/cause/repair.hpp"
#include "trace/event_identity.hpp"
#include "trace/hash.hpp"

namespace stressmin {
namespace {

using Rank = Finding::Rank;

/// So many findings get a comparison.
constexpr std::size_t kMostComparisons = 8;

/// A counterexample may only have reached the mended lines through other callers, as those of each
/// instance of a template are. The experiment is then repeated with those, up to so many times.
constexpr int kMostExtensions = 16;

void append(Findings& findings, Findings more) {
  std::ranges::move(more, std::back_inserter(findings));
}

void sort_by_rank(Findings& findings) {
  std::ranges::stable_sort(findings, {},
                           [](const Finding& each) { return std::pair(each.rank, each.distance); });
}

Findings facts_of(const IndexedRun& failing, const IndexedRun& passing) {
  Findings findings = in_cycles(failing);
  append(findings, in_failing_race(failing));
  append(findings, in_wake_ups(failing));
  append(findings, in_notifies(failing, passing));
  append(findings, in_lifetimes(failing));
  append(findings, in_signals(failing));
  append(findings, in_interruptions(failing, passing));
  sort_by_rank(findings);
  return findings;
}

std::vector<CriticalStep> steps_of(const Finding& finding) {
  return finding.ordering.steps.empty() ? finding.mistake->steps : finding.ordering.steps;
}

/// Findings with the same identity have the same repair.
std::uint64_t identity_of(const Finding& finding) {
  if (finding.mistake && finding.mistake->kind <= Mistake::Kind::no_lock)
    return mix(hash_text(finding.mistake->function),
               static_cast<std::uint64_t>(finding.mistake->kind));
  const std::vector<CriticalStep> steps = steps_of(finding);
  return mix(mix(static_cast<std::uint64_t>(steps.front().call_stack.stack_hash),
                 static_cast<std::uint64_t>(steps.back().call_stack.stack_hash)),
             std::min<std::size_t>(steps.size(), 3));
}

Cause cause_of(Finding finding) {
  Cause cause{.mistake = std::move(finding.mistake)};
  // A cycle of waits tells its own story, in whichever order its threads have come to it.
  const bool is_cycle = cause.mistake && cause.mistake->kind == Mistake::Kind::wait_under_lock;
  if (!finding.ordering.steps.empty() && !is_cycle) cause.orderings = {std::move(finding.ordering)};
  return cause;
}

/// Returns whether the finding is about the variables of the mistake.
bool brings_about(const Finding& finding, const Mistake& mistake) {
  return std::ranges::any_of(finding.ordering.steps, [&](const CriticalStep& step) {
    return accesses_memory(step.kind) &&
           std::ranges::count(mistake.steps, step.address, &CriticalStep::address) > 0;
  });
}

/// A constraint gives way if the second step of an order cannot come without the first. It has then
/// only held the thread up, which may make any run pass.
bool is_reversed(const CriticalOrdering& order, const Run& failing, const Run& repaired) {
  const CriticalStep& early = order.steps.front();
  const CriticalStep& late = order.steps.back();
  const auto lates_before = [&](const Run& run, std::size_t end) {
    return std::ranges::count_if(
        std::span(run.events).first(std::min(end, run.events.size())), [&](const Event& event) {
          return event.kind == late.kind && stack_hash_of(run, event) == late.call_stack.stack_hash;
        });
  };
  return lates_before(repaired, twins_of(failing, repaired)[early.event]) >
         lates_before(failing, early.event);
}

bool same_roles(const Repair& a, const Repair& b) {
  const auto roles_of = [](const Constraint& constraint) {
    std::vector<Constraint::Place> places = constraint.places;
    std::erase_if(places, [](const Constraint::Place& place) { return place.roles == 0; });
    return places;
  };
  return std::ranges::equal(a.constraints, b.constraints, {}, roles_of, roles_of);
}

class CauseFinder {
 public:
  CauseFinder(Experiment& experiment, const Run& failing, const Run& passing)
      : experiment_(experiment) {
    known_.emplace_back(failing);
    known_.emplace_back(passing);
  }

  Cause find() {
    Findings findings = facts_of(failing(), known_[1]);
    const auto doubtful = std::ranges::find_if(
        findings, [](const Finding& each) { return each.rank > Rank::certain; });
    if (!try_each({findings.begin(), doubtful})) {
      // A region may hold harmless conflicts too, which only its edges tell from those that matter.
      for (const AtomicRegion& region : measure_regions(experiment_, failing())) {
        std::erase_if(findings, [&](const Finding& each) {
          return each.interruption == region.taken_over_at;
        });
        append(findings, in_region(failing(), known_[1], region));
      }
      append(findings, in_orders(failing(), known_[1]));
      sort_by_rank(findings);
      try_each(findings);
      look_upstream(findings);
    }
    return conclude();
  }

 private:
  struct Candidate {
    Finding finding;
    std::optional<Repair> repair;
    Cause::Check check = Cause::Check::none;
    Comparison comparison;
  };

  [[nodiscard]] const IndexedRun& failing() const { return known_.front(); }

  /// Returns whether no later finding can be a better cause.
  bool try_each(const Findings& findings) {
    for (const Finding& finding : findings) {
      // A mistake that explains this run says more than an ordering which all failing runs share.
      if (best_ && best_->finding.rank <= Rank::known_pattern && finding.rank > Rank::known_pattern)
        return true;
      if (best_ && (comparisons_ >= kMostComparisons || experiment_.is_spent())) return true;
      if (unmendable_ && finding.rank > Rank::known_pattern && !brings_about(finding, *unmendable_))
        continue;
      if (!tried_.insert(identity_of(finding)).second) continue;
      Candidate candidate{finding, repair_for(finding, known_)};
      if (!candidate.repair && finding.rank == Rank::known_pattern) {
        if (!unmendable_) unmendable_ = finding.mistake;
        continue;
      }
      if (candidate.repair && !experiment_.is_spent() && !survives_experiment(candidate)) continue;
      const bool is_checked = candidate.check == Cause::Check::failure_is_gone;
      if (is_checked || !best_) best_ = std::move(candidate);
      if (is_checked) return true;
    }
    return false;
  }

  /// Memory without a lock may be guarded by a protocol, such as a flag that admits one thread. A
  /// race on it is then only a result, if an earlier interruption has broken that protocol. So is a
  /// use after free, if an earlier one has split a critical section.
  void look_upstream(const Findings& findings) {
    if (!best_) return;
    const bool is_race = best_->finding.rank == Rank::race;
    if (!is_race &&
        (best_->finding.mistake || best_->finding.ordering.pattern != BugPattern::use_after_free))
      return;
    const std::uint32_t result = best_->finding.ordering.steps[is_race ? 0 : 1].event;
    for (const Finding& finding : findings) {
      const bool lets_go = finding.mistake && finding.mistake->kind == Mistake::Kind::lock_let_go;
      if (finding.interruption >= result || finding.rank > Rank::atomic_region ||
          !(is_race ? is_stale_read(finding) : lets_go) || experiment_.is_spent() ||
          !tried_.insert(identity_of(finding)).second)
        continue;
      Candidate candidate{finding, repair_for(finding, known_)};
      if (!survives_experiment(candidate) || candidate.check != Cause::Check::failure_is_gone)
        continue;
      best_ = std::move(candidate);
      return;
    }
  }

  static bool is_stale_read(const Finding& finding) {
    const BugPattern pattern = finding.ordering.pattern;
    return pattern == BugPattern::check_then_act || pattern == BugPattern::lost_update ||
           pattern == BugPattern::aba;
  }

  [[nodiscard]] bool may_extend(int extensions) const {
    return extensions < kMostExtensions && !experiment_.is_spent();
  }

  /// Takes in the places of a run that has failed in spite of the repair. Returns whether that has
  /// changed the repair.
  bool extend(Candidate& candidate, Run counterexample) {
    known_.emplace_back(counterexamples_.emplace_back(std::move(counterexample)));
    Repair extended = *repair_for(candidate.finding, known_);
    if (same_roles(*candidate.repair, extended) && !put_in_lockstep(extended, *candidate.repair))
      return false;
    candidate.repair = std::move(extended);
    return true;
  }

  /// Returns false if the failing run refutes the candidate. Otherwise it gets its check, if one
  /// can be made.
  bool survives_experiment(Candidate& candidate) {
    for (int extensions = 0; experiment_.fails_despite(*candidate.repair); ++extensions) {
      if (candidate.finding.rank > Rank::skipped_notify ||
          !extend(candidate, experiment_.run_with(*candidate.repair)))
        return false;
      if (!may_extend(extensions)) return true;
    }
    const CriticalOrdering& ordering = candidate.finding.ordering;
    if (ordering.steps.size() == 2 && !candidate.finding.mistake &&
        !is_reversed(ordering, failing().run(), experiment_.run_with(*candidate.repair)))
      return false;
    compare(candidate);
    return true;
  }

  void compare(Candidate& candidate) {
    ++comparisons_;
    const std::vector<CriticalStep> steps = steps_of(candidate.finding);
    for (int extensions = 0;; ++extensions) {
      Experiment::Verdict verdict = experiment_.compare(*candidate.repair, steps);
      candidate.check = verdict.check;
      candidate.comparison = verdict.comparison;
      if (!verdict.counterexample || !may_extend(extensions) ||
          !extend(candidate, std::move(*verdict.counterexample)))
        return;
    }
  }

  /// In a loop, each first step of an order may have to wait for a last step of its own. Returns
  /// whether that is new.
  static bool put_in_lockstep(Repair& repair, const Repair& before) {
    if (repair.constraints.empty() || repair.constraints.front().kind != Constraint::Kind::order)
      return false;
    repair.constraints.front().occurrences.in_lockstep = true;
    return !before.constraints.front().occurrences.in_lockstep;
  }

  Cause conclude() {
    const bool is_checked = best_ && best_->check == Cause::Check::failure_is_gone;
    const bool explains_less = !best_ || best_->finding.rank >= Rank::known_pattern;
    if (unmendable_ && explains_less && !is_checked) return {.mistake = unmendable_};
    if (!is_checked && (!best_ || best_->finding.rank > Rank::wider_region))
      return {.mistake = last_seen(failing())};
    Cause cause = cause_of(best_->finding);
    if (unmendable_ && explains_less && brings_about(best_->finding, *unmendable_))
      cause.mistake = unmendable_;
    cause.check = best_->check;
    if (is_checked) cause.comparison = best_->comparison;
    if (!best_->repair || experiment_.testbed().time.is_up()) return cause;
    if (Run passing = experiment_.run_with(*best_->repair); !passing.failure) {
      cause.passing = std::move(passing);
      experiment_.testbed().annotator.annotate(cause.passing);
      find_twins(cause, failing().run());
    }
    return cause;
  }

  Experiment& experiment_;
  std::deque<Run> counterexamples_;
  KnownRuns known_;
  std::set<std::uint64_t> tried_;
  std::size_t comparisons_ = 0;
  std::optional<Candidate> best_;
  /// No run can be made without this mistake, so an ordering that brings it about is checked.
  std::optional<Mistake> unmendable_;
};

}  // namespace

Cause state_facts(const Run& failing, bool always_fails) {
  const IndexedRun indexed(failing);
  const Run none;
  Findings findings = facts_of(indexed, IndexedRun(none));
  Mistake seen = last_seen(indexed);
  if (always_fails) {
    std::erase_if(findings, [&](const Finding& each) {
      return each.interruption != kNone &&
             (failing.failure->kind == FailureKind::misuse || !brings_about(each, seen));
    });
  }
  // Without an experiment, an interruption means something only where there are few.
  const Rank worst =
      failing.totals.preemptions <= kFewPreemptions ? Rank::wider_region : Rank::skipped_notify;
  if (findings.empty() || findings.front().rank > worst) return {.mistake = std::move(seen)};
  return cause_of(std::move(findings.front()));
}

Cause find_cause(Experiment& experiment, const Run& failing, const Run& passing) {
  return CauseFinder(experiment, failing, passing).find();
}

}  // namespace stressmin
