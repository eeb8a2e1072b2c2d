// A waiter has read some variables, and has found no reason to go on. If another thread changes one
// of them later, a notify has to follow. If none has changed, the state is wrong, and the cause
// lies elsewhere.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "explain/facts/facts.hpp"
#include "explain/facts/patterns.hpp"
#include "explain/facts/waits.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// So many functions that have changed what a waiter has read are suspected.
constexpr std::size_t kMostChangers = 3;

/// A notify follows its change within so many steps.
constexpr std::uint32_t kStepsToANotify = 64;

using Rank = Finding::Rank;

/// Returns whether the function notifies, anywhere in the run, what is waited for at that line.
bool ever_notifies(const IndexedRun& indexed, const std::string& function,
                   const CriticalStep& wait) {
  const Run& run = indexed.run();
  const std::string line = location_of(run, indexed.frames_of(wait));
  std::set<std::uint64_t> conditions = {wait.address};
  std::set<std::uint64_t> notified;
  for (std::uint32_t index = 0; index < indexed.size(); ++index) {
    const Event& event = indexed[index];
    if (event.call_stack == kNone) continue;
    if (event.kind == wait.kind && location_of(run, indexed.frames_of(index)) == line)
      conditions.insert(event.address);
    if (is_notify(event.kind) && is_inside(run.call_stacks[event.call_stack].source, function))
      notified.insert(event.address);
  }
  return std::ranges::any_of(notified,
                             [&](std::uint64_t each) { return conditions.contains(each); });
}

/// Returns the failing thread's last timeout, or else that of any thread, or kNone.
std::uint32_t last_timeout_of(const IndexedRun& failing) {
  std::uint32_t of_any = kNone;
  for (std::uint32_t index = failing.size(); index-- > 0;) {
    if (failing[index].kind != EventKind::timeout) continue;
    if (failing[index].thread == failing.run().failure->thread) return index;
    if (of_any == kNone) of_any = index;
  }
  return of_any;
}

class WaitReviewer {
 public:
  WaitReviewer(const IndexedRun& failing, const IndexedRun& passing, const Wait& wait)
      : failing_(failing), passing_(passing), wait_(wait) {}

  void review(Findings& findings) const {
    std::map<std::string, Changes> changers;
    for (const std::uint32_t change : changes()) {
      const SourceLine* level =
          frame_beside(failing_.frames_of(change), failing_.frames_of(wait_.step));
      const std::string function = level != nullptr ? level->function : holder_of(change);
      if (changers.size() < kMostChangers || changers.contains(function))
        changers.try_emplace(function, Changes{change, change}).first->second.last = change;
    }
    for (const auto& [function, changes] : changers) {
      findings.push_back(finding_for(changes, function));
      // Other waiters count themselves in and out, which wakes nobody.
      if (Finding& finding = findings.back();
          finding.mistake->kind == Mistake::Kind::missing_notify &&
          (is_inside(wait_.step.call_stack.source, function) ||
           may_yet_notify(changes.last, function))) {
        finding.rank = Rank::skipped_notify;
        finding.distance += failing_.size();
      }
    }
  }

 private:
  /// What one function has done to the waiter's variables. Its last change is the one that surely
  /// calls for a notify.
  struct Changes {
    std::uint32_t first;
    std::uint32_t last;
  };

  /// Returns the steps that have left the waiter's variables other than it has seen them.
  [[nodiscard]] std::vector<std::uint32_t> changes() const {
    std::vector<std::uint32_t> found;
    for (const std::uint32_t read : wait_.reads) {
      const Event& seen = failing_[read];
      std::vector<std::uint32_t> changes;
      for (const std::uint32_t use : failing_.uses_of(seen.address, read + 1, wait_.end)) {
        const Event& event = failing_[use];
        if (event.address != seen.address || !changes_variable(event)) continue;
        if (event.value == seen.value) {
          changes.clear();
        } else {
          changes.push_back(use);
        }
      }
      // What has changed before the wait began lies in an atomic region.
      if (!changes.empty() && changes.front() >= wait_.begin)
        found.insert(found.end(), changes.begin(), changes.end());
    }
    std::ranges::sort(found);
    return found;
  }

  /// Returns whether the thread is held up inside the function, by something else than a condition.
  [[nodiscard]] bool may_yet_notify(std::uint32_t change, const std::string& function) const {
    const Frames changer = failing_.frames_of(change);
    const auto level =
        std::ranges::find(changer, function, &SourceLine::function) - changer.begin();
    // A deep stack is cut short, and then has no frame in common with the change.
    return failing_.own_after(change, [&](const Event& event) {
      if (event.kind == EventKind::wait || event.kind == EventKind::finish) return true;
      if (event.call_stack == kNone) return false;
      const auto common =
          common_frame(changer, failing_.run().call_stacks[event.call_stack].source);
      return common && std::cmp_greater(common->in_first, level);
    }) == kNone;
  }

  /// Returns the function that holds the waiter's mutex for the change, or else that makes it.
  [[nodiscard]] std::string holder_of(std::uint32_t change) const {
    const Frames frames = failing_.frames_of(change);
    const std::uint32_t lock = wait_.step.is_reached()
                                   ? failing_.lock_at(change, failing_[wait_.step.event].value)
                                   : kNone;
    const std::optional<CommonFrame> common =
        lock == kNone ? std::nullopt : common_frame(frames, failing_.frames_of(lock));
    return function_of(frames.subspan(common ? common->in_first : 0));
  }

  [[nodiscard]] bool is_notify_by(const Event& event, ThreadIndex thread) const {
    return is_notify(event.kind) && event.address == wait_.step.address && modifies_object(event) &&
           event.thread == thread;
  }

  /// Returns the wait of another thread that the notify has ended.
  [[nodiscard]] std::uint32_t taker_of(std::uint32_t notify) const {
    const Event& event = failing_[notify];
    if (event.kind == EventKind::release) {
      return failing_.use_from(event.address, notify, [](const Event& later) {
        return later.kind == EventKind::acquire && modifies_object(later);
      });
    }
    return failing_.use_before(event.address, notify, [&](const Event& earlier) {
      return earlier.kind == EventKind::wait && earlier.thread == chosen_by(event);
    });
  }

  [[nodiscard]] std::uint32_t notify_after(std::uint32_t change) const {
    // A notify under the waiter's mutex may as well come before the change.
    const std::span<const std::uint32_t> locks = failing_.locks_at(change);
    const std::uint32_t notify = failing_.use_from(
        wait_.step.address, locks.empty() ? change : std::max(locks.back(), wait_.begin),
        [&](const Event& event) { return is_notify_by(event, failing_[change].thread); });
    return notify < wait_.end ? notify : kNone;
  }

  /// A condition may be a class of the user's. If the thread calls a method of that after the
  /// change, it has done its part, and the notify is missing from the method.
  void pass_blame_on(Mistake& mistake) const {
    Frames waiter = wait_.step.call_stack.source;
    const Frames changer = mistake.steps.front().call_stack.source;
    if (const SourceLine* counterpart = method_beside(waiter, changer))
      waiter = waiter.first(static_cast<std::size_t>(counterpart - waiter.data()));
    std::uint32_t steps = 0;
    for (std::uint32_t index = failing_.next(mistake.steps.front().event);
         index < wait_.end && failing_[index].kind != EventKind::wait && ++steps <= kStepsToANotify;
         index = failing_.next(index)) {
      if (!is_shared(index)) continue;
      const Frames frames = failing_.frames_of(index);
      const std::optional<CommonFrame> common = common_frame(changer, frames);
      const SourceLine* method =
          common ? method_beside(frames.first(common->in_second), waiter) : nullptr;
      if (method == nullptr || is_inside(waiter, method->function)) continue;
      mistake.function = changer[common->in_first].function;
      mistake.callee = method->function;
      return;
    }
  }

  [[nodiscard]] bool is_caller_of(std::uint32_t event, const std::string& outer,
                                  const std::string& inner) const {
    const Frames frames = failing_.frames_of(event);
    return std::ranges::find(frames, outer, &SourceLine::function) >
           std::ranges::find(frames, inner, &SourceLine::function);
  }

  [[nodiscard]] bool is_shared(std::uint32_t access) const {
    return accesses_memory(failing_[access].kind) &&
           !failing_.conflicts_of(failing_[access], 0, access).empty();
  }

  [[nodiscard]] Finding finding_for(Changes changes, const std::string& function) const {
    // What a thread has read before it takes a semaphore need not be what it waits for.
    const Rank rank = wait_.step.kind == EventKind::wait ? Rank::lost_notify : Rank::skipped_notify;
    for (const std::uint32_t change : {changes.last, changes.first}) {
      const std::uint32_t notify = notify_after(change);
      const std::uint32_t taker = notify == kNone ? kNone : taker_of(notify);
      if (taker == kNone) continue;
      return {Rank::lost_notify,
              changes.first,
              {},
              Mistake{Mistake::Kind::taken_wake_up,
                      {failing_.step(notify), wait_.step, failing_.step(taker)},
                      function_of(failing_.frames_of(notify))}};
    }
    Finding finding{
        rank,
        changes.first,
        {},
        Mistake{
            Mistake::Kind::missing_notify, {failing_.step(changes.last), wait_.step}, function}};
    pass_blame_on(*finding.mistake);
    if (!finding.mistake->callee.empty()) return finding;
    // The notify may as well belong to the caller that holds the mutex.
    if (std::string holder = holder_of(changes.last); is_caller_of(changes.last, holder, function))
      finding.mistake->caller = std::move(holder);
    const std::uint32_t earlier = failing_.use_before(
        wait_.step.address, changes.last,
        [&](const Event& event) { return is_notify_by(event, failing_[changes.last].thread); });
    if (earlier != kNone && comes_in_one_call(earlier, changes.last, function)) {
      finding.mistake->kind = Mistake::Kind::early_notify;
      finding.mistake->steps.push_back(failing_.step(earlier));
    } else if (ever_notifies(failing_, function, wait_.step) ||
               ever_notifies(passing_, function, wait_.step)) {
      finding.rank = Rank::skipped_notify;
    }
    return finding;
  }

  /// Returns whether the thread has gone down from the one to the other, inside the function.
  [[nodiscard]] bool comes_in_one_call(std::uint32_t notify, std::uint32_t change,
                                       const std::string& function) const {
    const auto line_of = [&](std::uint32_t event) {
      const Frames frames = failing_.run().call_stacks[failing_[event].call_stack].source;
      const auto frame = std::ranges::find(frames, function, &SourceLine::function);
      return frame == frames.end() ? 0 : frame->line;
    };
    if (failing_[notify].call_stack == kNone || failing_[change].call_stack == kNone ||
        line_of(notify) >= line_of(change))
      return false;
    for (std::uint32_t index = notify; index != change; index = failing_.next(index)) {
      const Event& event = failing_[index];
      if (event.call_stack == failing_[change].call_stack || event.call_stack == kNone ||
          !is_inside(failing_.run().call_stacks[event.call_stack].source, function))
        return false;
    }
    return true;
  }

  const IndexedRun& failing_;
  const IndexedRun& passing_;
  const Wait& wait_;
};

}  // namespace

Findings in_notifies(const IndexedRun& failing, const IndexedRun& passing) {
  Findings findings;
  std::set<CallStackIndex> reviewed;
  const auto review = [&](const Wait& wait, CallStackIndex stack) {
    const std::size_t known = findings.size();
    if (!reviewed.contains(stack)) WaitReviewer(failing, passing, wait).review(findings);
    if (findings.size() > known) reviewed.insert(stack);
  };
  for (const Waiter& waiter : failing.run().failure->waiters) {
    if (!waiter.spinning &&
        (waiter.operation == EventKind::wait || waiter.operation == EventKind::acquire))
      review(wait_of(failing, waiter), waiter.call_stack);
  }
  // A wait that has a timeout ends even so, and the test may then go wrong in any way.
  const std::size_t of_hangs = findings.size();
  const std::uint32_t last_timeout = last_timeout_of(failing);
  for (std::uint32_t index = last_timeout == kNone ? 0 : last_timeout; index-- > 0;) {
    const Event& event = failing[index];
    if (event.kind != EventKind::wait) continue;
    // The thread that times out may only have waited for another, which sleeps through that.
    const std::uint32_t end = failing.next(index);
    if (end < last_timeout && failing[end].kind != EventKind::timeout) continue;
    Wait wait = wait_at(failing, index);
    wait.end = std::min(wait.end, last_timeout);
    review(wait, event.call_stack);
  }
  for (Finding& finding : std::span(findings).subspan(of_hangs))
    finding.rank = Rank::skipped_notify;
  return findings;
}

}  // namespace stressmin
