// A failure that needs no atomic region is a matter of order. This walks back from the failure
// through what each thread has read, and through the threads that wrote it.

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "explain/facts/facts.hpp"
#include "explain/facts/patterns.hpp"
#include "trace/event_identity.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostOrders = 64;
constexpr std::size_t kMostMissingSteps = 3;

/// An order that lies further back than this mostly does no more than set the scene.
constexpr std::uint32_t kMostStepsWalked = 4 * kStepsLookedAt;

/// So many uses of an address are looked at on each side of a step.
constexpr std::size_t kMostNeighbours = 256;

/// Returns whether the run has a step at the place of `late` whose object was last used at the
/// place of `early`, by another thread.
bool has_order(const Run& run, const CriticalStep& early, const CriticalStep& late) {
  std::unordered_map<std::uint64_t, ThreadIndex> early_users;
  const auto is_at = [&](const Event& event, const CriticalStep& step) {
    return event.kind == step.kind && stack_hash_of(run, event) == step.call_stack.stack_hash;
  };
  for (const Event& event : run.events) {
    const auto user = early_users.find(event.address);
    if (user != early_users.end() && user->second != event.thread && is_at(event, late))
      return true;
    if (is_at(event, early)) {
      early_users[event.address] = event.thread;
    } else if (user != early_users.end() && modifies_object(event)) {
      early_users.erase(user);
    }
  }
  return false;
}

class DataFlow {
 public:
  DataFlow(const IndexedRun& failing, const IndexedRun& passing)
      : failing_(failing),
        run_(failing.run()),
        passing_(passing),
        twins_of_passing_(twins_of(passing.run(), run_)),
        spawned_at_(run_.threads.size(), 0),
        joined_at_(run_.threads.size(), kNone) {
    for (std::uint32_t index = 0; index < failing.size(); ++index) {
      const Event& event = failing[index];
      if (event.kind == EventKind::spawn && event.value != kNone) spawned_at_[event.value] = index;
      if (event.kind == EventKind::join && event.value != kNone) joined_at_[event.value] = index;
    }
  }

  Findings walk_back() && {
    std::deque<std::uint32_t> walks;
    for (const Waiter* waiter : chief_waiters(*run_.failure))
      walks.push_back(failing_.last_of(waiter->thread));
    if (run_.failure->thread != kNone) walks.push_back(failing_.last_of(run_.failure->thread));
    // A hang is also the doing of a thread that has not acted, and a check may be of all their
    // work.
    std::deque<std::uint32_t> later_walks;
    for (ThreadIndex thread = 0; thread < run_.threads.size(); ++thread)
      later_walks.push_back(failing_.last_of(thread));

    std::vector<bool> walked(failing_.size());
    for (std::uint32_t steps = 0; !walks.empty() || !later_walks.empty(); walks.pop_front()) {
      if (walks.empty()) walks = std::exchange(later_walks, {});
      std::uint32_t left = kStepsLookedAt;
      for (std::uint32_t index = walks.front(); index != kNone && !walked[index] && left-- > 0;
           index = failing_.previous(index)) {
        if (++steps == kMostStepsWalked || orders_.size() >= kMostOrders) return std::move(orders_);
        walked[index] = true;
        walks.push_back(add_conflicts_of(index));
      }
    }
    return std::move(orders_);
  }

 private:
  [[nodiscard]] std::uint32_t first_conflict(const Event& event, const auto& uses) const {
    std::size_t looked_at = 0;
    for (const std::uint32_t use : uses) {
      if (++looked_at > kMostNeighbours) break;
      if (conflict_in_data(event, failing_[use])) return use;
    }
    return kNone;
  }

  /// Returns the step of another thread that the event has its data from, or kNone.
  std::uint32_t add_conflicts_of(std::uint32_t index) {
    const Event& event = failing_[index];
    if (!has_object(event.kind) || is_bookkeeping(failing_, index)) return kNone;
    const std::uint32_t earlier =
        first_conflict(event, Backwards{failing_.uses_of(event.address, 0, index)});
    const std::uint32_t later = first_conflict(event, failing_.uses_of(event.address, index + 1));
    if (later != kNone && is_new(index, run_, later)) add_order(index, failing_.step(later));
    if (later == kNone && !is_lock_traffic(event.kind)) add_missing_conflict(index);
    if (earlier != kNone && is_new(earlier, run_, index)) add_order(earlier, failing_.step(index));
    return earlier;
  }

  /// The failing run may have ended before the step that should have come first.
  void add_missing_conflict(std::uint32_t index) {
    const Event& event = failing_[index];
    std::size_t added = 0;
    const std::span uses = passing_.uses_of(event.address);
    for (const std::uint32_t use :
         uses.first(std::min<std::size_t>(uses.size(), kMostNeighbours))) {
      Event other = passing_[use];
      other.thread = index_of(run_, passing_.run().threads[other.thread].key);
      const bool has_ended =
          other.thread != kNone &&
          (joined_at_[other.thread] != kNone ||
           (run_.failure->waiters.empty() && run_.failure->thread == other.thread));
      if (twins_of_passing_[use] != kNone || has_ended || !conflict_in_data(event, other)) continue;
      if (!is_new(index, passing_.run(), use)) continue;
      add_order(index, unreached_step(run_, passing_.run(), use));
      if (++added == kMostMissingSteps) return;
    }
  }

  /// Returns whether the two steps could be in the other order, and no later ones at their places
  /// are known.
  bool is_new(std::uint32_t early, const Run& run, std::uint32_t late) {
    const Event& first = failing_[early];
    const Event& second = run.events[late];
    const bool is_fixed = &run == &run_ && ((run_.threads[second.thread].parent == first.thread &&
                                             spawned_at_[second.thread] > early) ||
                                            joined_at_[first.thread] < late);
    return !is_fixed &&
           seen_.emplace(stack_hash_of(run_, first), stack_hash_of(run, second)).second;
  }

  void add_order(std::uint32_t event, CriticalStep late) {
    // A wait and a notify may come in either order, unless a thread is left waiting.
    if (acts_on_condition(late.kind) && acts_on_condition(failing_[event].kind) &&
        run_.failure->waiters.empty())
      return;
    const CriticalStep early = failing_.step(event);
    const Finding::Rank rank = restates_check(failing_, early) || restates_check(failing_, late)
                                   ? Finding::Rank::restates_check
                                   : Finding::Rank::rare_order;
    const std::uint32_t distance = failing_.size() - (late.is_reached() ? late.event : event);
    std::optional<Mistake> mistake =
        rank == Finding::Rank::restates_check ? std::nullopt : passing_state(early, late);
    // An order that a passing run has too is not enough for the failure, though it may be needed.
    if (!mistake && rank == Finding::Rank::rare_order && has_order(passing_.run(), early, late))
      return;
    CriticalOrdering order = ordering_of(failing_, {early, std::move(late)});
    if (only_restates_check(failing_, order)) return;
    orders_.push_back({mistake ? Finding::Rank::atomic_region : rank, distance, std::move(order),
                       std::move(mistake)});
  }

  /// A step that comes too early may have found a flag which a function sets only for a while.
  [[nodiscard]] std::optional<Mistake> passing_state(const CriticalStep& early,
                                                     const CriticalStep& late) const {
    const Event& seen = failing_[early.event];
    if (seen.size != 1 || seen.value == 0 || !accesses_memory(late.kind) || only_reads(late.kind))
      return std::nullopt;
    const std::uint32_t source =
        failing_.use_before(seen.address, early.event, [&](const Event& event) {
          return event.address == seen.address && changes_variable(event);
        });
    if (source == kNone || failing_[source].value != seen.value) return std::nullopt;
    const Frames set = failing_.frames_of(source);
    const Frames reset = late.call_stack.source;
    if (set.empty() || reset.empty() || set.front().function != reset.front().function ||
        set.front().line >= reset.front().line)
      return std::nullopt;
    return Mistake{Mistake::Kind::still_set,
                   {early, failing_.step(source)},
                   function_of(early.call_stack.source)};
  }

  const IndexedRun& failing_;
  const Run& run_;
  const IndexedRun& passing_;
  std::vector<std::uint32_t> twins_of_passing_;
  std::vector<std::uint32_t> spawned_at_;  // by thread
  std::vector<std::uint32_t> joined_at_;
  std::set<std::pair<StackHash, StackHash>> seen_;
  Findings orders_;
};

}  // namespace

Findings in_orders(const IndexedRun& failing, const IndexedRun& passing) {
  return DataFlow(failing, passing).walk_back();
}

}  // namespace stressmin
