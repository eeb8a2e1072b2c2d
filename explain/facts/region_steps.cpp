// An edge of an atomic region is often only a lock. The data says which steps it stands for, and
// which of the others' steps matter.

#include "explain/facts/region_steps.hpp"

#include <algorithm>
#include <set>

#include "explain/facts/patterns.hpp"
#include "explain/facts/region_mistakes.hpp"
#include "replay/conflict.hpp"
#include "trace/locks.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostFirstSteps = 5;
constexpr std::size_t kMostLastSteps = 2;        // for each of those,
constexpr std::size_t kLastStepsConsidered = 8;  // out of so many

/// Returns whether the event is the read of a statement such as `++count`.
bool begins_increment(const Run& run, std::uint32_t event) {
  if (event + 1 >= run.events.size()) return false;
  const Event& read = run.events[event];
  const Event& write = run.events[event + 1];
  return read.kind == EventKind::read && write.kind == EventKind::write &&
         read.thread == write.thread && read.address == write.address &&
         location_of(run, read.call_stack) == location_of(run, write.call_stack);
}

class RegionReader {
 public:
  RegionReader(const IndexedRun& failing, const AtomicRegion& region)
      : failing_(failing), region_(region) {}

  [[nodiscard]] RegionSteps read() const {
    std::vector<Edge> lasts = last_steps();
    RegionSteps steps;
    for (const Edge& first : first_steps()) {
      // The thread that has disturbed the first step is the one that the last comes too late for.
      std::stable_partition(lasts.begin(), lasts.end(), [&](const Edge& last) {
        return last.conflicts.empty() ||
               conflict_of_thread(last, failing_[intruder_after(first)].thread) != kNone;
      });
      for (const Edge& last :
           std::span(lasts).first(std::min<std::size_t>(lasts.size(), kMostLastSteps)))
        steps.violations.push_back(
            {ordering_of(failing_, steps_between(first, last)), first.distance + last.distance});
    }
    if (region_.edges && !lasts.empty() && !lasts.front().conflicts.empty()) {
      steps.order = ordering_of(
          failing_, {failing_.step(intruder_before(lasts.front(), kNone)), lasts.front().step});
    }
    return steps;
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

  [[nodiscard]] std::vector<std::uint32_t> conflicts_of(const Event& own) const {
    std::vector<std::uint32_t> found =
        failing_.conflicts_of(own, region_.taken_over_at, region_.resumed_at);
    std::erase_if(found, [&](std::uint32_t event) { return is_bookkeeping(failing_, event); });
    // Of all that have seen a write, the one that then fails matters most.
    const Failure& failure = *failing_.run().failure;
    const auto is_by_another = [&](std::uint32_t event) {
      return failing_[event].thread != failure.thread && failing_[event].kind != EventKind::free;
    };
    if (changes_variable(own) && failure.waiters.empty() &&
        std::ranges::any_of(found, [&](std::uint32_t event) {
          return !is_by_another(event) && only_reads(failing_[event].kind);
        }))
      std::erase_if(found, is_by_another);
    return found;
  }

  /// An opening that takes a lock stands for all that the thread does until it releases that.
  [[nodiscard]] std::uint32_t last_step_of_opening() const {
    const std::uint32_t opening = region_.edges ? region_.edges->opening : kNone;
    if (opening == kNone || !is_lock_traffic(failing_[opening].kind)) return opening;
    return failing_.own_after(opening, [&](const Event& event) {
      return event.kind == EventKind::unlock && event.address == failing_[opening].address;
    });
  }

  /// Returns the steps before the interruption that the others disturb, the latest first.
  [[nodiscard]] std::vector<Edge> first_steps() const {
    const std::uint32_t opening = last_step_of_opening();
    std::vector<Edge> found;
    std::set<std::uint64_t> started_later;
    std::vector<Footprint> freed_later;
    std::uint32_t distance = 0;
    for (std::uint32_t index = region_.taken_over_at - 1;
         index != kNone && ++distance <= kStepsLookedAt && found.size() < kMostFirstSteps;
         index = failing_.previous(index)) {
      const Event& event = failing_[index];
      if (event.kind == EventKind::wait || event.kind == EventKind::join) break;
      if (event.kind == EventKind::spawn) started_later.insert(event.value);
      if (event.kind == EventKind::free) freed_later.push_back(footprint_of(event));
      const auto is_gone = [&](const Footprint& block) {
        return overlap(block, footprint_of(event));
      };
      if (index > opening ||
          (accesses_memory(event.kind) && std::ranges::any_of(freed_later, is_gone)) ||
          is_bookkeeping(failing_, index) || (index != opening && !accesses_memory(event.kind)) ||
          has_address(found, event))
        continue;
      std::vector<std::uint32_t> conflicts = conflicts_of(event);
      // After a free, the address belongs to another object.
      conflicts.erase(std::ranges::upper_bound(conflicts, free_among(conflicts)), conflicts.end());
      // What the thread prepares for one that it has yet to start opens no atomic region.
      std::erase_if(conflicts, [&](std::uint32_t other) {
        return modifies_object(event) && started_later.contains(failing_[other].thread);
      });
      if (!conflicts.empty())
        found.push_back({event, failing_.step(index), std::move(conflicts), distance});
    }
    // A thread sleeps because of what it has read, and not because of the spin locks on its way.
    if (const Waiter* waiter = waiter_of(failing_.run(), region_.thread);
        waiter != nullptr && !waiter->spinning)
      std::stable_partition(found.begin(), found.end(), [](const Edge& edge) {
        return !is_atomic_access(edge.event.kind) || only_reads(edge.event.kind);
      });
    return found;
  }

  /// Returns the steps after the interruption that come too late, the earliest first.
  [[nodiscard]] std::vector<Edge> last_steps() const {
    const Run* onward = region_.edges ? region_.edges->onward.get() : nullptr;
    const Run& run = onward != nullptr ? *onward : failing_.run();
    const std::uint32_t closing = region_.edges ? region_.edges->closing : region_.resumed_at;
    if (closing >= run.events.size()) return {};
    const auto edge_at = [&](std::uint32_t index, std::vector<std::uint32_t> conflicts) {
      return Edge{
          run.events[index],
          onward != nullptr ? unreached_step(failing_.run(), run, index) : failing_.step(index),
          std::move(conflicts), index - closing};
    };
    std::vector<Edge> found;
    for (std::uint32_t index = closing;
         index < run.events.size() && run.events[index].thread == region_.thread &&
         index - closing < kStepsLookedAt && found.size() < kLastStepsConsidered;
         ++index) {
      const bool is_edge =
          region_.edges && index == closing && !is_lock_traffic(run.events[index].kind);
      if (begins_increment(run, index)) ++index;
      const Event& event = run.events[index];
      const bool is_new = std::ranges::none_of(found, [&](const Edge& edge) {
        return edge.event.address == event.address &&
               (modifies_object(edge.event) || !modifies_object(event));
      });
      if (!is_new) continue;
      std::vector<std::uint32_t> conflicts = conflicts_of(event);
      // A block that the thread writes first has been allocated anew, where the others had one.
      if (free_among(conflicts) != kNone && changes_variable(event) &&
          index + 1 < run.events.size() && !is_edge)
        continue;
      // Whatever has changed, a thread that waits now does not see it.
      if (is_edge || !conflicts.empty() || event.kind == EventKind::wait)
        found.push_back(edge_at(index, std::move(conflicts)));
    }
    if (found.empty() && region_.edges) found.push_back(edge_at(closing, {}));
    return found;
  }

  /// Returns the first of the others' steps that makes the edge's result out of date.
  [[nodiscard]] std::uint32_t intruder_after(const Edge& first) const {
    const auto change = std::ranges::find_if(first.conflicts, [&](std::uint32_t index) {
      return modifies_object(failing_[index]) && failing_[index].value != first.event.value;
    });
    const bool has_read = !modifies_object(first.event);
    return has_read && change != first.conflicts.end() ? *change : first.conflicts.front();
  }

  [[nodiscard]] std::uint32_t free_among(std::span<const std::uint32_t> events) const {
    const auto free = std::ranges::find(events, EventKind::free,
                                        [&](std::uint32_t index) { return failing_[index].kind; });
    return free == events.end() ? kNone : *free;
  }

  /// Returns the step of the others that frees what the edge has read a pointer to, or kNone.
  [[nodiscard]] std::uint32_t free_of_target(const Edge& first) const {
    if (!only_reads(first.event.kind) || first.event.size != sizeof(void*)) return kNone;
    Event use = first.event;
    use.address = first.event.value;
    return free_among(conflicts_of(use));
  }

  /// Returns the one of the others' steps that the edge comes too late for.
  [[nodiscard]] std::uint32_t intruder_before(const Edge& last, ThreadIndex preferred) const {
    if (const std::uint32_t free = free_among(last.conflicts); free != kNone) return free;
    const std::uint32_t own = conflict_of_thread(last, preferred);
    return own != kNone ? own : last.conflicts.back();
  }

  /// Returns the last of the thread's steps that conflict with the edge, or kNone.
  [[nodiscard]] std::uint32_t conflict_of_thread(const Edge& edge, ThreadIndex thread) const {
    const auto found =
        std::find_if(edge.conflicts.rbegin(), edge.conflicts.rend(),
                     [&](std::uint32_t index) { return failing_[index].thread == thread; });
    return found == edge.conflicts.rend() ? kNone : *found;
  }

  /// Returns the steps of an ABA, if the variable of `last` has changed and come back since the
  /// thread read it.
  [[nodiscard]] std::vector<CriticalStep> steps_of_aba(const Edge& last) const {
    const bool swaps = last.event.kind == EventKind::atomic_update && modifies_object(last.event);
    if ((!swaps && !only_reads(last.event.kind)) || !last.step.is_reached()) return {};
    std::vector<std::uint32_t> changes = last.conflicts;
    std::erase_if(changes, [&](std::uint32_t index) { return !changes_variable(failing_[index]); });
    const std::uint32_t read =
        failing_.use_before(last.event.address, region_.taken_over_at, [&](const Event& event) {
          return event.thread == region_.thread && event.address == last.event.address;
        });
    if (changes.size() < 2 || read == kNone || modifies_object(failing_[read])) return {};
    const std::uint64_t value = failing_[read].value;
    if (failing_[changes.back()].value != value || failing_[changes.front()].value == value)
      return {};
    // A small number comes back all the time. That matters only if more has changed with it.
    constexpr std::uint64_t kLowestPointer = 4096;
    bool matters = last.event.size == sizeof(void*) && value >= kLowestPointer;
    std::uint32_t steps = 0;
    for (std::uint32_t index = failing_.next(read); index < region_.taken_over_at;
         index = failing_.next(index)) {
      if (++steps > kStepsLookedAt) return {};
      matters |=
          swaps && only_reads(failing_[index].kind) && !conflicts_of(failing_[index]).empty();
    }
    if (!matters) return {};
    return {failing_.step(read), failing_.step(changes.front()), failing_.step(changes.back()),
            last.step};
  }

  [[nodiscard]] std::vector<CriticalStep> steps_between(const Edge& first, const Edge& last) const {
    if (std::vector<CriticalStep> aba = steps_of_aba(last); !aba.empty()) return aba;
    std::vector<std::uint32_t> between = {intruder_after(first)};
    if (!last.conflicts.empty()) {
      const bool is_one_object = std::ranges::binary_search(last.conflicts, between.front());
      const std::uint32_t late =
          intruder_before(last, is_one_object ? kNone : failing_[between.front()].thread);
      const bool is_freed = failing_[late].kind == EventKind::free;
      // In a long atomic region the others change much. What the thread has found is gone, above
      // all.
      if (const std::uint32_t free = free_of_target(first);
          free != kNone && !is_one_object && (!is_freed || free == late) &&
          failing_.run().failure->waiters.empty()) {
        between = {free};
      } else if (!is_one_object || is_freed) {
        if (late != between.front()) between.push_back(late);
      } else if (only_reads(last.event.kind)) {
        between = {late};  // That is the value which the thread sees.
      }
    }
    std::ranges::sort(between);
    std::vector<CriticalStep> steps = {first.step};
    for (const std::uint32_t index : between) steps.push_back(failing_.step(index));
    steps.push_back(last.step);
    return steps;
  }

  const IndexedRun& failing_;
  const AtomicRegion& region_;
};

}  // namespace

RegionSteps steps_of(const IndexedRun& failing, const AtomicRegion& region) {
  return RegionReader(failing, region).read();
}

}  // namespace stressmin
