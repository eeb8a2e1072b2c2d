#include "explain/cause/cause.hpp"

#include <algorithm>
#include <deque>

#include "explain/cause/verifier.hpp"
#include "trace/frames.hpp"

namespace stressmin {
namespace {

/// So many hypotheses are searched for at most, and so many are shown if none holds.
constexpr std::size_t kMostChecks = 16;
constexpr std::size_t kMostOtherGuesses = 2;
constexpr std::size_t kMostOtherWays = 4;

/// No further hypothesis is taken up once as much work is spent as so many whole checks take.
constexpr std::uint64_t kChecksInFull = 5;

void sort_by_rank(Hypotheses& hypotheses) {
  std::ranges::stable_sort(
      hypotheses, {}, [](const Hypothesis& each) { return std::pair(each.rank, each.distance); });
}

bool has_same_ends(const CriticalOrdering& a, const CriticalOrdering& b) {
  const auto same = [](const CriticalStep& x, const CriticalStep& y) {
    return x.kind == y.kind && x.call_stack.stack_hash == y.call_stack.stack_hash;
  };
  return a.is_atomicity_violation() == b.is_atomicity_violation() &&
         same(a.steps.front(), b.steps.front()) && same(a.steps.back(), b.steps.back());
}

/// Returns whether `other` says something of its own. An interruption often serves only to let the
/// thread of another atomic region get there, and then it is the same crossing, seen from the other
/// side.
bool is_independent(const Hypothesis& other, const CriticalOrdering& known) {
  const std::vector<CriticalStep>& steps = other.ordering.steps;
  const auto shares = [&](auto member) {
    return [&, member](const CriticalStep& step) {
      return step.*member != kNone && std::ranges::count(known.steps, step.*member, member) > 0;
    };
  };
  if (std::ranges::any_of(steps, shares(&CriticalStep::event)) ||
      has_same_ends(other.ordering, known))
    return false;
  return other.rank <= Hypothesis::Rank::atomic_region ||
         (other.rank == Hypothesis::Rank::rare_order &&
          !std::ranges::all_of(steps, shares(&CriticalStep::thread)));
}

class CauseFinder {
 public:
  CauseFinder(const Investigation& investigation, const WorkCounter& counter, std::uint64_t work)
      : investigation_(investigation),
        counter_(counter),
        most_work_(kChecksInFull * work),
        failing_(investigation.failing),
        verifier_(investigation, work) {}

  std::optional<Cause> find() {
    if (std::optional<Cause> cause = check_each(propose_from_failure(failing_))) return cause;

    // The data flow is costly to try, and an atomic region that holds says more.
    atomic_regions_ = propose_from_interruptions(investigation_);
    sort_by_rank(atomic_regions_);
    const auto orders = std::ranges::find_if(atomic_regions_, [](const Hypothesis& each) {
      return each.rank > Hypothesis::Rank::wider_atomic_region;
    });
    if (std::optional<Cause> cause = check_each({atomic_regions_.begin(), orders})) return cause;
    if (std::optional<Cause> cause = check_each(rare_paths())) return cause;
    if (std::optional<Cause> cause = check_with_other_ways()) return cause;

    if (must_stop()) return guess();
    Hypotheses rest = propose_from_data_flow(investigation_);
    rest.insert(rest.begin(), orders, atomic_regions_.end());
    sort_by_rank(rest);
    const bool has_tried_other_ways = !refuted_.empty();
    if (std::optional<Cause> cause = check_each(std::move(rest))) return cause;
    if (std::optional<Cause> cause = has_tried_other_ways ? std::nullopt : check_with_other_ways())
      return cause;
    return guess();
  }

 private:
  struct Refuted {
    Hypothesis hypothesis;
    const Run* counterexample;
  };

  [[nodiscard]] bool must_stop() const {
    return investigation_.testbed.time.is_up() ||
           (counter_.work() >= most_work_ && !refuted_.empty());
  }

  Verifier::Verdict verify(const Hypothesis& hypothesis) {
    const Verifier::Forbidden forbidden{&hypothesis, &failing_};
    return verifier_.verify({&forbidden, 1});
  }

  const Hypotheses& rare_paths() {
    if (!rare_paths_) rare_paths_ = propose_from_rare_code(investigation_);
    return *rare_paths_;
  }

  std::optional<Cause> check_each(Hypotheses hypotheses) {
    for (Hypothesis& hypothesis : hypotheses) {
      const auto is_same = [&](const Refuted& each) {
        return has_same_ends(each.hypothesis.ordering, hypothesis.ordering);
      };
      if (refuted_.size() >= kMostChecks || must_stop()) break;
      if (std::ranges::any_of(refuted_, is_same)) continue;
      const Verifier::Verdict verdict = verify(hypothesis);
      if (verdict.holds)
        return with_further_orderings(
            cause_of(hypothesis, Cause::Check::failure_is_gone, verdict.runs), hypothesis);
      refuted_.push_back({std::move(hypothesis), verdict.counterexample});
    }
    return std::nullopt;
  }

  /// A failure may need something of each of its interruptions. An atomic region may also do no
  /// more than lead a thread towards a rare path, which it takes only after a further ordering.
  Cause with_further_orderings(Cause cause, const Hypothesis& first) {
    if (first.interruption == kNone) return cause;
    std::vector<std::uint32_t> explained = {first.interruption};
    for (const Hypothesis& other : atomic_regions_) {
      if (std::ranges::count(explained, other.interruption) > 0) continue;
      explained.push_back(other.interruption);
      add_if_needed(cause, other);
    }
    const auto atomic_regions = std::ssize(cause.orderings);
    for (const Hypothesis& other : rare_paths()) add_if_needed(cause, other);
    // The fault is likelier to lie on the rare path, so that is named first.
    std::rotate(cause.orderings.begin(), cause.orderings.begin() + atomic_regions,
                cause.orderings.end());
    return cause;
  }

  void add_if_needed(Cause& cause, const Hypothesis& other) {
    const auto adds_to = [&](const CriticalOrdering& known) {
      return is_independent(other, known);
    };
    if (!std::ranges::all_of(cause.orderings, adds_to)) return;
    const Verifier::Verdict verdict = verify(other);
    if (!verdict.holds) return;
    cause.orderings.push_back(other.ordering);
    cause.runs = std::min(cause.runs, verdict.runs);
    // Their twins are in a passing run of their own.
    for (CriticalStep& step : cause.orderings.back().steps) step.twin = kNone;
  }

  /// Several functions may have the same fault, as when a lock is missing from all methods of a
  /// class. The atomic region of this run is then a cause, though the failure goes away only with
  /// all of them.
  std::optional<Cause> check_with_other_ways() {
    const auto first = std::ranges::find_if(refuted_, [](const Refuted& each) {
      return each.hypothesis.rank <= Hypothesis::Rank::atomic_region &&
             each.counterexample != nullptr;
    });
    if (first == refuted_.end() || must_stop()) return std::nullopt;
    std::deque<Hypothesis> ways;
    std::vector<Verifier::Forbidden> forbidden = {{&first->hypothesis, &failing_}};
    if (verifier_.fails_without(forbidden.front())) return std::nullopt;
    for (const Run* counterexample = first->counterexample;
         counterexample != nullptr && ways.size() < kMostOtherWays && !must_stop();) {
      std::optional<Hypothesis> way = other_way_in(*counterexample, forbidden);
      if (!way) break;
      forbidden.push_back({&ways.emplace_back(std::move(*way)), counterexample});
      const Verifier::Verdict verdict = verifier_.verify(forbidden);
      counterexample = verdict.counterexample;
      if (!verdict.holds) continue;
      Cause cause = cause_of(first->hypothesis, Cause::Check::failure_is_gone, verdict.runs);
      for (const Hypothesis& each : ways) cause.others.push_back(only_places_of(each.ordering));
      return cause;
    }
    return std::nullopt;
  }

  /// Returns an atomic region of the run that is not forbidden yet, and that the first failing run
  /// does without.
  std::optional<Hypothesis> other_way_in(const Run& run,
                                         std::span<const Verifier::Forbidden> forbidden) {
    const Investigation other{investigation_.testbed,
                              investigation_.cuts_pass,
                              investigation_.scenario,
                              investigation_.limits,
                              run,
                              investigation_.passing};
    for (const auto propose : {propose_from_interruptions, propose_from_data_flow}) {
      Hypotheses hypotheses = propose_from_failure(run);
      if (hypotheses.empty()) hypotheses = propose(other);
      sort_by_rank(hypotheses);
      for (Hypothesis& each : hypotheses) {
        const auto is_same = [&](const Verifier::Forbidden& known) {
          return has_same_ends(known.hypothesis->ordering, each.ordering);
        };
        if (each.rank <= Hypothesis::Rank::atomic_region &&
            std::ranges::none_of(forbidden, is_same) && verifier_.fails_without({&each, &run}))
          return std::move(each);
      }
    }
    return std::nullopt;
  }

  std::optional<Cause> guess() {
    if (refuted_.empty()) return std::nullopt;
    const bool is_refuted = refuted_.front().counterexample != nullptr;
    Cause cause = cause_of(refuted_.front().hypothesis,
                           is_refuted ? Cause::Check::failure_remains : Cause::Check::none, 0);
    for (std::size_t i = 1; i < refuted_.size() && i <= kMostOtherGuesses; ++i)
      cause.others.push_back(only_places_of(refuted_[i].hypothesis.ordering));
    return cause;
  }

  static CriticalOrdering only_places_of(CriticalOrdering ordering) {
    for (CriticalStep& step : ordering.steps) step.event = step.twin = step.thread = kNone;
    return ordering;
  }

  Cause cause_of(const Hypothesis& hypothesis, Cause::Check check, std::uint64_t runs) const {
    Cause cause{{hypothesis.ordering},
                check,
                runs,
                {},
                hypothesis.passing ? *hypothesis.passing : investigation_.passing};
    if (hypothesis.interruption != kNone) return cause;
    // A step that was not reached is known from another passing run than the closest.
    for (CriticalStep& step : cause.orderings.front().steps) {
      const auto twin = std::ranges::find_if(cause.passing.events, [&](const Event& event) {
        return event.kind == step.kind && event.address == step.address &&
               stack_hash_of(cause.passing, event) == step.call_stack.stack_hash;
      });
      step.twin = twin == cause.passing.events.end()
                      ? kNone
                      : static_cast<std::uint32_t>(twin - cause.passing.events.begin());
    }
    return cause;
  }

  const Investigation& investigation_;
  const WorkCounter& counter_;
  std::uint64_t most_work_;
  const Run& failing_;
  Verifier verifier_;
  Hypotheses atomic_regions_;
  std::optional<Hypotheses> rare_paths_;
  std::deque<Refuted> refuted_;
};

}  // namespace

std::optional<Cause> find_cause(const Testbed& testbed, TestCase& test_case, const Limits& limits,
                                bool cuts_pass, std::uint64_t work) {
  if (!test_case.failing.is_whole()) record_disturbances(testbed, test_case, limits);
  testbed.annotator.annotate(test_case.failing);
  testbed.annotator.annotate(test_case.passing);
  WorkCounter counter(testbed);
  const Investigation investigation{testbed.through(counter), cuts_pass,
                                    test_case.scenario,       limits,
                                    test_case.failing,        test_case.passing};
  std::optional<Cause> cause = CauseFinder(investigation, counter, work).find();
  if (!cause) return std::nullopt;
  testbed.annotator.annotate(cause->passing);
  find_twins(*cause, test_case.failing);
  return cause;
}

}  // namespace stressmin
