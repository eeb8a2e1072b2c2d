// A failure that needs no atomic region is a matter of order. This walks back from the failure
// through what each thread has read, and through the threads that wrote it. Each conflict on the
// way is reversed in a run of its own, and becomes a hypothesis if the test then passes.

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "explain/cause/hypothesis.hpp"
#include "replay/conflict.hpp"
#include "trace/event_identity.hpp"
#include "trace/frames.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostConflicts = 256;
constexpr std::uint32_t kMostStepsWalked = 1 << 16;

/// So many uses of an address are looked at on each side of a step.
constexpr std::ptrdiff_t kMostNeighbours = 256;

/// The reversals end when they have given so many hypotheses, or have run so many events in all.
constexpr std::size_t kEnoughReversals = 6;
constexpr std::uint64_t kEventsOfAllReversals = 1 << 20;
constexpr std::uint64_t kMostReversals = 64;

/// The events of a run that act on an object, by the word that they begin in.
class Uses {
 public:
  explicit Uses(const Run& run) : run_(run) {
    for (std::uint32_t index = 0; index < run.events.size(); ++index) {
      if (has_object(run.events[index].kind))
        by_word_[run.events[index].address / 8].push_back(index);
    }
  }

  /// These return the nearest event on one side of `index` that `is_wanted`, or kNone.
  [[nodiscard]] std::uint32_t before(std::uint64_t address, std::uint32_t index,
                                     auto is_wanted) const {
    const std::vector<std::uint32_t>& all = of(address);
    return first_of(std::make_reverse_iterator(std::ranges::lower_bound(all, index)), all.rend(),
                    is_wanted);
  }
  [[nodiscard]] std::uint32_t after(std::uint64_t address, std::uint32_t index,
                                    auto is_wanted) const {
    const std::vector<std::uint32_t>& all = of(address);
    return first_of(std::ranges::upper_bound(all, index), all.end(), is_wanted);
  }

 private:
  [[nodiscard]] const std::vector<std::uint32_t>& of(std::uint64_t address) const {
    const auto found = by_word_.find(address / 8);
    return found == by_word_.end() ? none_ : found->second;
  }

  [[nodiscard]] std::uint32_t first_of(const auto& begin, auto end, auto is_wanted) const {
    end = begin + std::min(end - begin, kMostNeighbours);
    const auto found = std::find_if(
        begin, end, [&](std::uint32_t index) { return is_wanted(run_.events[index], index); });
    return found == end ? kNone : *found;
  }

  const Run& run_;
  std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> by_word_;
  std::vector<std::uint32_t> none_;
};

class DataFlowProposer {
 public:
  explicit DataFlowProposer(const Investigation& investigation)
      : investigation_(investigation),
        run_(investigation.failing),
        passing_(investigation.passing),
        uses_(run_),
        uses_in_passing_(passing_),
        twins_of_passing_(twins_of(passing_, run_)),
        spawned_at_(run_.threads.size(), 0),
        joined_at_(run_.threads.size(), kNone) {
    for (std::uint32_t index = 0; index < run_.events.size(); ++index) {
      const Event& event = run_.events[index];
      if (event.kind == EventKind::spawn && event.value != kNone) spawned_at_[event.value] = index;
      if (event.kind == EventKind::join && event.value != kNone) joined_at_[event.value] = index;
    }
  }

  Hypotheses propose() {
    walk_back();
    std::ranges::stable_sort(
        orders_, {}, [](const Hypothesis& each) { return std::pair(each.rank, each.distance); });
    const bool can_reverse = run_.is_whole() && run_.totals.events <= kShortRun;
    const Guide whole = can_reverse ? guide_of(run_) : Guide();
    std::uint64_t left = std::clamp<std::uint64_t>(kEventsOfAllReversals / (run_.totals.events + 1),
                                                   4, kMostReversals);
    Hypotheses hypotheses;
    std::size_t reversed = 0;
    for (Hypothesis& order : orders_) {
      if (left-- == 0 || reversed == kEnoughReversals) break;
      if (can_reverse)
        order.passing = investigation_.passing_run(reversal_of(whole, order.ordering));
      if (can_reverse && !order.passing) continue;
      ++reversed;
      if (order.passing && !changes_control_flow(order.ordering, *order.passing))
        order.distance += kMostStepsWalked;
      add_with_atomic_regions(order, hypotheses);
    }
    if (!hypotheses.empty()) return hypotheses;

    // If the test fails in nearly every round, then no single reversal makes it pass.
    for (const Hypothesis& order :
         std::span(orders_).first(std::min(orders_.size(), kEnoughReversals)))
      add_with_atomic_regions(order, hypotheses);
    return hypotheses;
  }

 private:
  struct Walk {
    ThreadIndex thread;
    std::uint32_t end;
  };

  void walk_back() {
    const auto end = static_cast<std::uint32_t>(run_.events.size());
    std::deque<Walk> walks;
    for (const Waiter* waiter : chief_waiters(*run_.failure))
      walks.push_back({waiter->thread, end});
    if (run_.failure->thread != kNone) walks.push_back({run_.failure->thread, end});
    add_use_after_free();
    // A hang is also the doing of a thread that has not acted, and a check may be of all their
    // work.
    for (ThreadIndex thread = 0; thread < run_.threads.size(); ++thread)
      later_walks_.push_back({thread, end});

    std::vector<bool> walked(run_.events.size());
    for (std::uint32_t steps = 0; orders_.size() < kMostConflicts && steps < kMostStepsWalked;
         walks.pop_front()) {
      if (walks.empty()) walks = std::exchange(later_walks_, {});
      if (walks.empty()) break;
      const Walk walk = walks.front();
      for (std::uint32_t index = walk.end; index-- > 0 && orders_.size() < kMostConflicts;) {
        if (run_.events[index].thread != walk.thread) continue;
        if (walked[index] || ++steps == kMostStepsWalked) break;
        walked[index] = true;
        if (const std::uint32_t source = add_conflicts_of(index); source != kNone)
          walks.push_back({run_.events[source].thread, source + 1});
      }
    }
  }

  void add_use_after_free() {
    if (run_.failure->kind != FailureKind::memory || run_.events.empty()) return;
    const auto last = static_cast<std::uint32_t>(run_.events.size() - 1);
    for (std::uint32_t index = last; index-- > 0;) {
      if (run_.events[index].kind == EventKind::free &&
          conflict(run_.events[index], run_.events[last]))
        return add_order(index, step_at(run_, last));
    }
  }

  /// Returns the step of another thread that the event has its data from, or kNone.
  std::uint32_t add_conflicts_of(std::uint32_t index) {
    const Event& event = run_.events[index];
    if (!has_object(event.kind)) return kNone;
    const auto conflicts = [&](const Event& other, std::uint32_t /*index*/) {
      return conflict_in_data(event, other);
    };
    const std::uint32_t earlier = uses_.before(event.address, index, conflicts);
    const std::uint32_t later = uses_.after(event.address, index, conflicts);
    if (later != kNone && is_new(index, run_, later)) add_order(index, step_at(run_, later));
    if (later == kNone && !is_lock_traffic(event.kind)) add_missing_conflict(index);
    if (earlier != kNone && is_new(earlier, run_, index)) add_order(earlier, step_at(run_, index));
    return earlier;
  }

  /// The failing run may have ended before the step that should have come first.
  void add_missing_conflict(std::uint32_t index) {
    const Event& event = run_.events[index];
    const std::uint32_t missing =
        uses_in_passing_.after(event.address, 0, [&](Event other, std::uint32_t at) {
          other.thread = index_of(run_, passing_.threads[other.thread].key);
          return twins_of_passing_[at] == kNone && conflict_in_data(event, other) &&
                 (other.thread == kNone ||
                  (joined_at_[other.thread] == kNone && !has_failed(other.thread)));
        });
    if (missing != kNone && is_new(index, passing_, missing))
      add_order(index, unreached_step(run_, passing_, missing));
  }

  [[nodiscard]] bool has_failed(ThreadIndex thread) const {
    return run_.failure->waiters.empty() && run_.failure->thread == thread;
  }

  /// Returns whether a read of the order has made its thread take another way than in `passing`. Of
  /// all the conflicts between two critical sections, that one has mattered.
  [[nodiscard]] bool changes_control_flow(const CriticalOrdering& order, const Run& passing) const {
    const auto read = std::ranges::find_if(order.steps, only_reads, &CriticalStep::kind);
    if (read == order.steps.end() || !read->is_reached()) return true;
    const auto next_of = [](const Run& run, std::uint32_t index) {
      const auto next = std::find_if(
          run.events.begin() + index + 1, run.events.end(),
          [&](const Event& event) { return event.thread == run.events[index].thread; });
      return next == run.events.end() ? EventIdentity() : identity_of(run, *next);
    };
    const std::uint32_t twin = twins_of(run_, passing)[read->event];
    return twin == kNone || next_of(run_, read->event) != next_of(passing, twin);
  }

  /// Returns whether the two steps could be in the other order, and no later ones at their places
  /// are known.
  bool is_new(std::uint32_t early, const Run& run, std::uint32_t late) {
    const Event& first = run_.events[early];
    const Event& second = run.events[late];
    const bool is_fixed = &run == &run_ && ((run_.threads[second.thread].parent == first.thread &&
                                             spawned_at_[second.thread] > early) ||
                                            joined_at_[first.thread] < late);
    return !is_fixed &&
           seen_.emplace(stack_hash_of(run_, first), stack_hash_of(run, second)).second;
  }

  void add_order(std::uint32_t early, CriticalStep late) {
    // A wait and a notify may come in either order, unless a thread is left waiting.
    if (acts_on_condition(late.kind) && acts_on_condition(run_.events[early].kind) &&
        run_.failure->waiters.empty())
      return;
    Hypothesis& order = orders_.emplace_back();
    order.ordering.steps = {step_at(run_, early), std::move(late)};
    order.ordering.pattern = pattern_of(run_, order.ordering.steps);
    order.rank = rank_of_order(investigation_, order.ordering);
    order.distance = distance_from_failure(run_, order.ordering);
  }

  /// Returns the failing run, with the first step and what follows it in its thread put off until
  /// the other has been taken.
  [[nodiscard]] Guide reversal_of(Guide guide, const CriticalOrdering& order) const {
    const CriticalStep& early = order.steps.front();
    const CriticalStep& late = order.steps.back();
    const auto begin = guide.steps.begin() + approach_to(run_, early.event, late.event);
    const auto end = late.is_reached() ? guide.steps.begin() + late.event + 1 : guide.steps.end();
    const auto put_off = std::stable_partition(
        begin, end, [&](const GuideStep& step) { return step.thread != early.thread; });
    // A step that never matches keeps its thread running for as long as it can.
    if (!late.is_reached() && late.thread != kNone)
      guide.steps.insert(put_off, {.thread = late.thread, .kind = EventKind::finish});
    return guide;
  }

  void add_with_atomic_regions(const Hypothesis& order, Hypotheses& hypotheses) const {
    add_passing_state(order, hypotheses);
    hypotheses.push_back(order);
    add_atomic_regions_around(order, hypotheses);
  }

  /// A read that comes too early may have seen a value which the other thread's function holds only
  /// for a while. The write that has set it then belongs to the cause.
  void add_passing_state(const Hypothesis& order, Hypotheses& hypotheses) const {
    const CriticalStep& early = order.ordering.steps.front();
    const CriticalStep& late = order.ordering.steps.back();
    if (!only_reads(early.kind) || !accesses_memory(late.kind) || late.call_stack.source.empty())
      return;
    const std::uint32_t source =
        uses_.before(early.address, early.event, [&](const Event& event, std::uint32_t /*index*/) {
          return conflict(event, run_.events[early.event]);
        });
    if (source == kNone || run_.events[source].thread != late.thread) return;
    CriticalStep first = step_at(run_, source);
    const std::optional<CommonFrame> common =
        common_frame(first.call_stack.source, late.call_stack.source);
    if (!common || common->in_first + common->in_second > 0 ||
        same_lines(first.call_stack.source, late.call_stack.source))
      return;
    std::vector<CriticalStep>& steps = hypotheses.emplace_back(order).ordering.steps;
    steps.insert(steps.begin(), std::move(first));
  }

  /// An order that a loop has in every turn is wrong only inside a pair of one thread's steps.
  void add_atomic_regions_around(const Hypothesis& order, Hypotheses& hypotheses) const {
    const CriticalStep& early = order.ordering.steps.front();
    const CriticalStep& late = order.ordering.steps.back();
    if (!late.is_reached() || !accesses_memory(early.kind) || !accesses_memory(late.kind)) return;
    const auto add = [&](std::vector<CriticalStep> steps) {
      Hypothesis& atomic_region = hypotheses.emplace_back(order);
      atomic_region.ordering.pattern = pattern_of(run_, steps);
      atomic_region.ordering.steps = std::move(steps);
      const CriticalStep& last = atomic_region.ordering.steps.back();
      // That a variable has changed since the thread looked at it says more than the check does.
      if (atomic_region.ordering.pattern == BugPattern::check_then_act &&
          atomic_region.rank == Hypothesis::Rank::restates_check && last.event == late.event)
        atomic_region.rank = Hypothesis::Rank::rare_order;
      if (atomic_region.ordering.pattern == BugPattern::lost_update && last.is_reached())
        atomic_region.rank = Hypothesis::Rank::atomic_region;
    };
    const auto by = [](ThreadIndex thread) {
      return
          [thread](const Event& event, std::uint32_t /*index*/) { return event.thread == thread; };
    };
    if (const std::uint32_t first = uses_.before(late.address, late.event, by(late.thread));
        first < early.event && conflict(run_.events[first], run_.events[early.event]))
      add({step_at(run_, first), early, late});

    const auto changes_it = [&](const Run& run) {
      return [&](const Event& event, std::uint32_t /*index*/) {
        return run.threads[event.thread].key == run_.threads[early.thread].key &&
               modifies_object(event);
      };
    };
    const std::uint32_t last = uses_.after(early.address, early.event, changes_it(run_));
    if (last != kNone) {
      if (last > late.event) add({early, late, step_at(run_, last)});
    } else if (const auto twin = std::ranges::find(twins_of_passing_, early.event);
               twin != twins_of_passing_.end()) {
      const std::uint32_t missing = uses_in_passing_.after(
          early.address, static_cast<std::uint32_t>(twin - twins_of_passing_.begin()),
          changes_it(passing_));
      if (missing != kNone) add({early, late, unreached_step(run_, passing_, missing)});
    }
  }

  const Investigation& investigation_;
  const Run& run_;
  const Run& passing_;
  Uses uses_;
  Uses uses_in_passing_;
  std::vector<std::uint32_t> twins_of_passing_;
  std::vector<std::uint32_t> spawned_at_;  // by thread
  std::vector<std::uint32_t> joined_at_;
  std::deque<Walk> later_walks_;
  std::set<std::pair<StackHash, StackHash>> seen_;
  Hypotheses orders_;
};

}  // namespace

Hypotheses propose_from_data_flow(const Investigation& investigation) {
  return DataFlowProposer(investigation).propose();
}

}  // namespace stressmin
