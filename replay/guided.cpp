// Guided execution, after Xu, Lei and Carver, "Using Delta Debugging to Minimize Stress Tests for
// Concurrent Data Structures", section V.
//
// The guide is the retained trace: the failing run without the events of what was removed. The
// reduced test cannot always follow it, because removal changes values and so control flow. The
// first step that is left names the expected thread, and its pending operation is compared with it:
//
// - If they match, the thread runs.
// - If the operation matches one of that thread's next `lookahead` steps in the same call, the
//   steps before that one are skipped. The matching step keeps its place among other threads'
//   steps.
// - Otherwise the operation is inserted: the thread runs, and the guide stays as it is.
//
// A lookahead that is too long skips steps that were still to come, and one that is too short runs
// a thread ahead of its turn. Either mistake ends with the call, where the thread is lined up with
// its guide again.
//
// If the expected thread is blocked, the thread that blocks it runs. If no one thread does, as with
// a condition wait or a spin, it is postponed, and catches up as soon as it can. When the guide is
// spent, the run goes on without preemption. Nothing here waits: a test that can never go on again
// is a deadlock, which the engine sees at once.

#include "replay/guided.hpp"

#include "replay/thread_map.hpp"

namespace stressmin {
namespace {

using StepIndex = std::uint32_t;

/// A thread that strays this far without meeting its guide is waiting for someone, in a loop that
/// does not count as spinning.
constexpr std::uint32_t kMostInsertions = 2000;

/// The longest that a deliberate detour lets another thread run.
constexpr std::uint32_t kLongestDetour = 32;

constexpr std::uint32_t kWeakChoicesPerDetour = 8;

bool matches(const GuideStep& step, const Operation& actual) {
  return step.kind == actual.kind && step.call == actual.call &&
         (step.stack_hash == StackHash::any || actual.stack_hash == StackHash::any ||
          step.stack_hash == actual.stack_hash);
}

/// Returns whether a thread is lined up with its guide again at this kind of step.
bool is_landmark(EventKind kind) {
  return kind == EventKind::spawn || kind == EventKind::join || kind == EventKind::call_begin ||
         kind == EventKind::call_end;
}

class GuidedScheduler final : public Scheduler {
 public:
  GuidedScheduler(const Plan& plan, const strategy::Guided& guided)
      : guide_(guided.guide),
        lookahead_(guided.lookahead),
        early_timeouts_(plan.scenario.nondeterminism.early_timeouts),
        thread_map_(guide_),
        random_(plan.schedule.seed),
        progress_(guide_.threads.size()),
        successors_(guide_.steps.size()),
        detours_(guided.detours) {
    terms.sees_loops = true;
    for (auto index = static_cast<StepIndex>(guide_.steps.size()); index-- > 0;) {
      successors_[index] = std::exchange(progress_[guide_.steps[index].thread].head, index);
      terms.needs_stacks |= guide_.steps[index].stack_hash != StackHash::any;
    }
  }

  void spawned(ThreadIndex thread, ThreadKey key) override { thread_map_.spawned(thread, key); }

  Grant next(const Point& point, const Threads& threads) override {
    point_ = point;
    ThreadIndex thread = detour(point, threads);
    if (thread == kNone) thread = catch_up(threads);
    if (thread == kNone) thread = follow(threads);
    if (thread == kNone) thread = default_choice(point, threads);
    const bool is_spent = cursor_ == guide_.steps.size() && postponed_.empty() && detours_ == 0;
    if (is_spent) terms.needs_stacks = false;
    return {take_step(lingers(point, thread) ? point.thread : thread, threads),
            is_spent ? kUnlimited : 0};
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    take_step(due, threads);
    return true;
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    if (choice.kind == OpenChoice::Kind::weak && detours_ != 0 &&
        random_.one_in(kWeakChoicesPerDetour))
      return random_.below(choice.options);
    if (matched_ == nullptr) return 0;
    if (choice.kind == OpenChoice::Kind::weak) return option_lagging(choice, matched_->lag);
    if (choice.kind == OpenChoice::Kind::spurious) return matched_->spurious ? 1 : 0;
    return option_waking(choice, thread_map_.in_run(matched_->woken));
  }

 private:
  /// How far one thread of the guide has come.
  struct Progress {
    StepIndex head = kNone;  // its first step that is neither taken nor skipped
    std::uint32_t insertions = 0;
    bool postponed = false;
  };

  /// Returns whether the thread should go on for now. Where the guide has left a waiting thread,
  /// this run may need a few more laps to prove that it waits. To leave it sooner would be a
  /// preemption that the guide does not have.
  bool lingers(const Point& point, ThreadIndex chosen) {
    if (chosen == point.thread) return false;
    const ThreadIndex tracked = thread_map_.in_guide(chosen);
    const StepIndex head = tracked == kNone ? kNone : progress_[tracked].head;
    const bool lingers = lookahead_ > 0 && detour_steps_ == 0 && point.spinning &&
                         !point.gives_way() && (head == kNone || !guide_.steps[head].preempts) &&
                         lingered_ < kMostInsertions;
    lingered_ = lingers ? lingered_ + 1 : 0;
    return lingers;
  }

  /// Returns the thread for the first step that is left and can be worked towards.
  ThreadIndex follow(const Threads& threads) {
    for (; cursor_ < guide_.steps.size(); ++cursor_) {
      const ThreadIndex tracked = guide_.steps[cursor_].thread;
      if (progress_[tracked].postponed || progress_[tracked].head != cursor_) continue;
      const ThreadIndex thread = thread_map_.in_run(tracked);
      if (thread != kNone && threads.finished(thread)) continue;
      if (thread != kNone) look_ahead(tracked, threads.pending(thread));
      if (progress_[tracked].head != cursor_) continue;
      if (const ThreadIndex runner = runner_for(tracked, threads); runner != kNone) return runner;
      progress_[tracked].postponed = true;
      postponed_.push_back(tracked);
    }
    return kNone;
  }

  /// Returns the postponed thread that is furthest behind and can now run.
  ThreadIndex catch_up(const Threads& threads) {
    ThreadIndex best = kNone;
    std::erase_if(postponed_, [&](ThreadIndex index) {
      Progress& tracked = progress_[index];
      const ThreadIndex thread = thread_map_.in_run(index);
      if (thread != kNone && threads.enabled(thread)) look_ahead(index, threads.pending(thread));
      tracked.postponed = tracked.head < cursor_;
      if (tracked.postponed && thread != kNone && can_advance(thread, threads) &&
          (best == kNone || tracked.head < progress_[best].head)) {
        best = index;
      }
      return !tracked.postponed;
    });
    return thread_map_.in_run(best);
  }

  /// Returns the part's own thread, or else whoever stands in its way.
  [[nodiscard]] ThreadIndex runner_for(ThreadIndex tracked, const Threads& threads) const {
    ThreadIndex thread = thread_map_.in_run(tracked);
    if (thread != kNone && threads.has_deadline(thread) &&
        (early_timeouts_ || threads.stall_outlasts(thread)) &&
        is_wake_up(guide_.steps[progress_[tracked].head].kind)) {
      return thread;
    }
    if (thread == kNone) thread = thread_map_.in_run(guide_.threads[tracked].parent);
    for (std::uint32_t hops = 0; thread != kNone && hops < threads.count(); ++hops) {
      if (threads.enabled(thread)) return can_advance(thread, threads) ? thread : kNone;
      thread = threads.blocker(thread);
      // A thread that the guide does not know runs only when the guide cannot go on without it.
      if (thread != kNone && thread_map_.in_guide(thread) == kNone) return kNone;
    }
    return kNone;
  }

  [[nodiscard]] static bool is_wake_up(EventKind kind) {
    return kind == EventKind::timeout || kind == EventKind::wake;
  }

  /// Returns whether running the thread would be of use: it can run, and is not lost in a waiting
  /// loop.
  [[nodiscard]] bool can_advance(ThreadIndex thread, const Threads& threads) const {
    if (!threads.enabled(thread)) return false;
    const ThreadIndex index = thread_map_.in_guide(thread);
    const bool is_running = thread == point_.thread;
    if (index == kNone) return is_running ? !point_.gives_way() : !threads.spinning(thread);
    const Progress& tracked = progress_[index];
    if (tracked.head != kNone && matches(guide_.steps[tracked.head], threads.pending(thread)))
      return true;
    if (tracked.insertions >= kMostInsertions) return false;
    return is_running ? !point_.gives_way()
                      : !threads.spinning(thread) || tracked.insertions < kChancesOfASpinner;
  }

  void look_ahead(ThreadIndex tracked, const Operation& actual) {
    StepIndex at = progress_[tracked].head;
    for (std::uint32_t skipped = 0;
         at != kNone && skipped <= lookahead_ && guide_.steps[at].call == actual.call;
         at = successors_[at], ++skipped) {
      if (!matches(guide_.steps[at], actual)) continue;
      progress_[tracked].head = at;
      return;
    }
  }

  /// Accounts for the step that `thread` is about to take, and returns the thread.
  ThreadIndex take_step(ThreadIndex thread, const Threads& threads) {
    matched_ = nullptr;
    const ThreadIndex index = thread_map_.in_guide(thread);
    if (index == kNone) return thread;
    Progress& tracked = progress_[index];
    Operation actual = threads.pending(thread);
    if (!threads.enabled(thread) && actual.kind != EventKind::wake)
      actual.kind = EventKind::timeout;
    look_ahead(index, actual);
    if (is_landmark(actual.kind)) line_up(tracked, actual);
    if (tracked.head != kNone && matches(guide_.steps[tracked.head], actual)) {
      matched_ = &guide_.steps[tracked.head];
      tracked.head = successors_[tracked.head];
      tracked.insertions = 0;
    } else {
      ++tracked.insertions;
    }
    return thread;
  }

  /// At a spawn, a join or the edge of a call, drops whatever the guide has left before that.
  void line_up(Progress& tracked, const Operation& edge) const {
    const CallTag stale = edge.kind == EventKind::call_begin ? CallTag::outside : edge.call;
    StepIndex at = tracked.head;
    while (at != kNone && guide_.steps[at].call == stale && !matches(guide_.steps[at], edge)) {
      at = successors_[at];
    }
    if (edge.kind == EventKind::call_end || (at != kNone && matches(guide_.steps[at], edge))) {
      tracked.head = at;
    }
  }

  /// This serves a search near the guide: now and then another thread takes a few steps out of
  /// turn.
  ThreadIndex detour(const Point& point, const Threads& threads) {
    if (detour_steps_ > 0 && threads.enabled(detour_thread_)) {
      --detour_steps_;
      return detour_thread_;
    }
    detour_steps_ = 0;
    if (detours_ == 0 ||
        random_.below(static_cast<std::uint32_t>(guide_.steps.size())) >= detours_) {
      return kNone;
    }
    detour_thread_ =
        point.can_continue && random_.one_in(3) ? point.thread : threads.other(random_.bits());
    if (detour_thread_ != kNone) detour_steps_ = random_.below(1 + random_.below(kLongestDetour));
    return detour_thread_;
  }

  /// The guide may bring a spinner back because what it waits for has happened, and it takes a few
  /// steps to find that out.
  static constexpr std::uint32_t kChancesOfASpinner = 32;

  const Guide& guide_;
  std::uint32_t lookahead_;
  bool early_timeouts_;
  ThreadMap thread_map_;
  Random random_;
  Point point_;
  std::uint32_t lingered_ = 0;
  std::vector<Progress> progress_;
  std::vector<StepIndex> successors_;  // the same thread's next step
  StepIndex cursor_ = 0;               // only postponed threads have steps left before it
  std::vector<ThreadIndex> postponed_;
  const GuideStep* matched_ = nullptr;
  std::uint32_t detours_;
  std::uint32_t detour_steps_ = 0;
  ThreadIndex detour_thread_ = kNone;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Guided& guided, const Plan& plan) {
  return std::make_unique<GuidedScheduler>(plan, guided);
}

}  // namespace stressmin
