// Most failures have an atomic region: one thread is interrupted, others act, and it goes on from a
// state that is no longer true. The edges of the atomic region are known by experiment. The data
// then says which steps they stand for, since an edge is often only a lock, and which of the
// others' steps matter.

#include <algorithm>
#include <set>
#include <unordered_map>

#include "explain/cause/atomic_region.hpp"
#include "replay/conflict.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

/// So many of the thread's steps are looked at on each side of its atomic region.
constexpr std::uint32_t kStepsBeyondAnEdge = 400;
constexpr std::size_t kMostFirstSteps = 3;
constexpr std::size_t kMostLastSteps = 2;

/// The steps that other threads take in an atomic region, by the words that they touch.
class Intruders {
 public:
  Intruders(const Run& run, const AtomicRegion& edges) : run_(run) {
    for (std::uint32_t index = edges.taken_over_at; index < edges.resumed_at; ++index) {
      const Event& event = run.events[index];
      if (!has_object(event.kind)) continue;
      (footprint_of(event).size > 8 ? wide_ : by_word_[event.address / 8]).push_back(index);
    }
  }

  /// Returns those that conflict with a step of the interrupted thread, in their order.
  [[nodiscard]] std::vector<std::uint32_t> conflicting_with(const Event& own) const {
    constexpr std::uint64_t kMostBytes = 4096;
    std::vector<std::uint32_t> found = wide_;
    const std::uint64_t size = std::clamp<std::uint64_t>(footprint_of(own).size, 1, kMostBytes);
    for (std::uint64_t word = own.address / 8; word <= (own.address + size - 1) / 8; ++word) {
      if (const auto users = by_word_.find(word); users != by_word_.end())
        found.insert(found.end(), users->second.begin(), users->second.end());
    }
    std::erase_if(found,
                  [&](std::uint32_t index) { return !conflict_in_data(own, run_.events[index]); });
    std::ranges::sort(found);
    return found;
  }

 private:
  const Run& run_;
  std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> by_word_;
  std::vector<std::uint32_t> wide_;  // frees, copies and fills
};

class AtomicRegionProposer {
 public:
  AtomicRegionProposer(const Investigation& investigation, const AtomicRegion& edges)
      : investigation_(investigation),
        run_(investigation.failing),
        edges_(edges),
        intruders_(run_, edges) {}

  void propose(Hypotheses& hypotheses) {
    const std::vector<Edge> firsts = first_steps();
    const std::vector<Edge> lasts = last_steps();
    const Edge& closing = lasts.front();
    std::optional<Hypothesis> order;
    if (!closing.conflicts.empty()) {
      order = hypothesis_of({step_at(run_, intruder_before(closing)), closing.step});
      order->rank = rank_of_order(investigation_, order->ordering);
    }

    for (std::size_t i = 0; i < firsts.size(); ++i) {
      for (std::size_t j = 0; j < lasts.size(); ++j) {
        Hypothesis atomic_region = hypothesis_of(steps_of_atomic_region(firsts[i], lasts[j]));
        const bool is_measured = edges_.opening != kNone && i + j == 0;
        const BugPattern pattern = atomic_region.ordering.pattern;
        const bool is_known = pattern != BugPattern::none && pattern != BugPattern::check_then_act;
        atomic_region.rank = !is_measured ? Hypothesis::Rank::wider_atomic_region
                             : is_known   ? Hypothesis::Rank::known_pattern
                                          : Hypothesis::Rank::atomic_region;
        atomic_region.distance = firsts[i].distance + lasts[j].distance;
        // If the others may come at any time before the last step, the first one is no part of it.
        if (edges_.opening == kNone && order) {
          atomic_region.rank = std::max(order->rank, Hypothesis::Rank::common_order);
          atomic_region.distance += order->distance + 1;
        }
        // What a lock has guarded before it is no part of a use before initialization either.
        if (is_measured && pattern == BugPattern::use_before_initialization && order &&
            edges_.opening != firsts[i].step.event) {
          order->rank = Hypothesis::Rank::known_pattern;
          atomic_region.rank = Hypothesis::Rank::wider_atomic_region;
        }
        hypotheses.push_back(std::move(atomic_region));
      }
    }
    if (!order) return;
    if (firsts.empty() && edges_.opening.value_or(kNone) != kNone) {
      Hypothesis& atomic_region = hypotheses.emplace_back(*order);
      atomic_region.ordering.steps.insert(atomic_region.ordering.steps.begin(),
                                          step_at(run_, *edges_.opening));
      atomic_region.distance += kStepsBeyondAnEdge;
    }
    hypotheses.push_back(std::move(*order));
  }

 private:
  /// A step of the interrupted thread.
  struct Edge {
    Event event;
    CriticalStep step;
    std::vector<std::uint32_t> conflicts;
    std::uint32_t distance;  // from the interruption, in the thread's own steps
  };

  static bool has_address(const std::vector<Edge>& edges, const Event& event) {
    return std::ranges::any_of(
        edges, [&](const Edge& edge) { return edge.event.address == event.address; });
  }

  /// An opening that takes a lock stands for all that the thread does until it releases that.
  [[nodiscard]] std::uint32_t last_step_of_opening() const {
    const std::uint32_t opening = edges_.opening.value_or(kNone);
    if (opening == kNone || !is_lock_traffic(run_.events[opening].kind)) return opening;
    std::uint32_t end = opening;
    while (end + 1 < edges_.taken_over_at &&
           !(run_.events[end].kind == EventKind::unlock &&
             run_.events[end].address == run_.events[opening].address))
      ++end;
    return end;
  }

  /// Returns the steps before the atomic region that the others disturb, the latest first.
  [[nodiscard]] std::vector<Edge> first_steps() const {
    const std::uint32_t opening = last_step_of_opening();
    std::vector<Edge> found;
    std::set<std::uint64_t> started_later;
    std::uint32_t distance = 0;
    for (std::uint32_t index = edges_.taken_over_at;
         index-- > 0 && distance < kStepsBeyondAnEdge && found.size() < kMostFirstSteps;) {
      const Event& event = run_.events[index];
      if (event.thread != edges_.thread) continue;
      ++distance;
      if (event.kind == EventKind::spawn) started_later.insert(event.value);
      if ((opening != kNone && index > opening) || !has_object(event.kind) ||
          (index != opening && !accesses_memory(event.kind)) || has_address(found, event))
        continue;
      std::vector<std::uint32_t> conflicts = intruders_.conflicting_with(event);
      // What the thread prepares for one that it has yet to start opens no atomic region.
      std::erase_if(conflicts, [&](std::uint32_t other) {
        return modifies_object(event) && started_later.contains(run_.events[other].thread);
      });
      if (!conflicts.empty())
        found.push_back({event, step_at(run_, index), std::move(conflicts), distance});
    }
    return found;
  }

  /// Returns the steps after the atomic region that come too late, the earliest first. There is at
  /// least one.
  [[nodiscard]] std::vector<Edge> last_steps() const {
    const bool is_reached = edges_.closing_in_failing != kNone;
    if (!is_reached) investigation_.testbed.annotator.annotate(*edges_.passing);
    const Run& run = is_reached ? run_ : *edges_.passing;
    const std::uint32_t closing = is_reached ? edges_.closing_in_failing : edges_.closing;
    const auto edge_at = [&](std::uint32_t index) {
      Event event = run.events[index];
      event.thread = edges_.thread;
      return Edge{event, is_reached ? step_at(run_, index) : unreached_step(run_, run, index),
                  has_object(event.kind) ? intruders_.conflicting_with(event)
                                         : std::vector<std::uint32_t>(),
                  index - (is_reached ? edges_.resumed_at : std::min(index, edges_.taken_over_at))};
    };
    std::vector<Edge> found;
    const bool is_lock = is_lock_traffic(run.events[closing].kind);
    if (!is_lock) found.push_back(edge_at(closing));
    for (std::uint32_t index = closing;
         index < run.events.size() && run.events[index].thread == run.events[closing].thread &&
         index - closing < kStepsBeyondAnEdge && found.size() < kMostLastSteps;
         ++index) {
      if (has_address(found, run.events[index])) continue;
      if (Edge edge = edge_at(index); !edge.conflicts.empty()) found.push_back(std::move(edge));
    }
    if (found.empty()) found.push_back(edge_at(closing));
    return found;
  }

  /// Returns the first of the others' steps that makes the edge's result out of date.
  [[nodiscard]] std::uint32_t intruder_after(const Edge& first) const {
    const auto change = std::ranges::find_if(first.conflicts, [&](std::uint32_t index) {
      return modifies_object(run_.events[index]) && run_.events[index].value != first.event.value;
    });
    const bool has_read = !modifies_object(first.event);
    return has_read && change != first.conflicts.end() ? *change : first.conflicts.front();
  }

  /// Returns the step of the others that frees what the edge has read a pointer to, or kNone.
  [[nodiscard]] std::uint32_t free_of_target(const Edge& first) const {
    if (!only_reads(first.event.kind) || first.event.size != sizeof(void*)) return kNone;
    Event use = first.event;
    use.address = first.event.value;
    for (const std::uint32_t index : intruders_.conflicting_with(use)) {
      if (run_.events[index].kind == EventKind::free) return index;
    }
    return kNone;
  }

  /// Returns the one of the others' steps that the edge comes too late for.
  [[nodiscard]] std::uint32_t intruder_before(const Edge& last) const {
    const auto is_free = [&](std::uint32_t index) {
      return run_.events[index].kind == EventKind::free;
    };
    const auto free = std::ranges::find_if(last.conflicts, is_free);
    return free != last.conflicts.end() ? *free : last.conflicts.back();
  }

  /// Returns the steps of an ABA, if the variable of `last` has changed and come back since the
  /// thread read it.
  [[nodiscard]] std::vector<CriticalStep> steps_of_aba(const Edge& last) const {
    const bool compares =
        only_reads(last.event.kind) ||
        (last.event.kind == EventKind::atomic_update && modifies_object(last.event));
    if (!compares || !last.step.is_reached() || last.event.size != sizeof(void*)) return {};
    std::vector<std::uint32_t> changes = last.conflicts;
    std::erase_if(changes, [&](std::uint32_t index) {
      return !accesses_memory(run_.events[index].kind) || !modifies_object(run_.events[index]);
    });
    if (changes.size() < 2) return {};
    const std::uint32_t begin =
        edges_.taken_over_at - std::min(edges_.taken_over_at, kStepsBeyondAnEdge);
    for (std::uint32_t index = edges_.taken_over_at; index-- > begin;) {
      const Event& read = run_.events[index];
      if (read.thread != edges_.thread || read.address != last.event.address) continue;
      // A small number comes back all the time, and means the same when it does.
      constexpr std::uint64_t kLowestPointer = 4096;
      if (!only_reads(read.kind) || read.value < kLowestPointer ||
          run_.events[changes.back()].value != read.value ||
          run_.events[changes.front()].value == read.value)
        break;
      return {step_at(run_, index), step_at(run_, changes.front()), step_at(run_, changes.back()),
              last.step};
    }
    return {};
  }

  [[nodiscard]] std::vector<CriticalStep> steps_of_atomic_region(const Edge& first,
                                                                 const Edge& last) const {
    if (std::vector<CriticalStep> aba = steps_of_aba(last); !aba.empty()) return aba;
    std::vector<std::uint32_t> between = {intruder_after(first)};
    if (!last.conflicts.empty()) {
      const std::uint32_t late = intruder_before(last);
      const bool is_one_object = std::ranges::binary_search(last.conflicts, between.front());
      const bool is_freed = run_.events[late].kind == EventKind::free;
      // In a long atomic region the others change much. What the thread has found is gone, above
      // all.
      if (const std::uint32_t free = free_of_target(first);
          free != kNone && !is_one_object && !is_freed) {
        between = {free};
      } else if (!is_one_object || is_freed) {
        if (late != between.front()) between.push_back(late);
      } else if (only_reads(last.event.kind)) {
        between = {late};  // That is the value which the thread sees.
      }
    }
    std::ranges::sort(between);
    std::vector<CriticalStep> steps = {first.step};
    for (const std::uint32_t index : between) steps.push_back(step_at(run_, index));
    steps.push_back(last.step);
    return steps;
  }

  [[nodiscard]] Hypothesis hypothesis_of(std::vector<CriticalStep> steps) const {
    const BugPattern pattern = pattern_of(run_, steps);
    CriticalOrdering ordering{std::move(steps), pattern};
    const std::uint32_t distance = distance_from_failure(run_, ordering);
    return {.ordering = std::move(ordering),
            .distance = distance,
            .interruption = edges_.taken_over_at,
            .passing = edges_.passing};
  }

  const Investigation& investigation_;
  const Run& run_;
  const AtomicRegion& edges_;
  Intruders intruders_;
};

}  // namespace

Hypotheses propose_from_interruptions(const Investigation& investigation) {
  Hypotheses hypotheses;
  for (const AtomicRegion& edges : find_atomic_region(investigation))
    AtomicRegionProposer(investigation, edges).propose(hypotheses);
  return hypotheses;
}

}  // namespace stressmin
