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

bool matches(const Step& step, const Operation& actual) {
  return step.kind == actual.kind && step.call == actual.call &&
         (step.site == Site::any || actual.site == Site::any || step.site == actual.site);
}

/// Whether a thread is lined up with its guide again at this kind of step.
bool is_landmark(EventKind kind) {
  return kind == EventKind::spawn || kind == EventKind::join || kind == EventKind::call_begin ||
         kind == EventKind::call_end;
}

class GuidedScheduler final : public Scheduler {
 public:
  GuidedScheduler(const Plan& plan, const strategy::Guided& guided)
      : guide_(guided.guide),
        lookahead_(guided.lookahead),
        early_timeouts_(plan.scenario.liberties.early_timeouts),
        cast_(guide_),
        random_(plan.schedule.seed),
        parts_(guide_.threads.size()),
        successors_(guide_.steps.size()),
        detours_(guided.detours) {
    for (auto index = static_cast<StepIndex>(guide_.steps.size()); index-- > 0;) {
      successors_[index] = std::exchange(parts_[guide_.steps[index].thread].head, index);
      wants_sites_ |= guide_.steps[index].site != Site::any;
    }
  }

  void spawned(ThreadIndex thread, ThreadKey key) override { cast_.spawned(thread, key); }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    point_ = point;
    ThreadIndex thread = detour(point, threads);
    if (thread == kNone) thread = catch_up(threads);
    if (thread == kNone) thread = follow(threads);
    if (thread == kNone) thread = default_choice(point, threads);
    if (cursor_ == guide_.steps.size() && postponed_.empty() && detours_ == 0) {
      granted_steps_ = UINT32_MAX;
      wants_sites_ = false;
    }
    return take_step(lingers(point, thread) ? point.thread : thread, threads);
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    take_step(due, threads);
    return true;
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    if (matched_ == nullptr) return 0;
    if (choice.kind == OpenChoice::Kind::spurious) return matched_->spurious ? 1 : 0;
    return option_waking(choice, cast_.actor(matched_->woken));
  }

 private:
  /// How far one thread of the guide has come.
  struct Part {
    StepIndex head = kNone;  // its first step that is neither taken nor skipped
    std::uint32_t insertions = 0;
    bool postponed = false;
  };

  /// Where the guide has left a waiting thread, this run may need a few more laps to prove that it
  /// waits. To leave it sooner would be a preemption that the guide does not have.
  bool lingers(const Point& point, ThreadIndex chosen) {
    if (chosen == point.thread) return false;
    const ThreadIndex part = cast_.part(chosen);
    const StepIndex head = part == kNone ? kNone : parts_[part].head;
    const bool lingers = lookahead_ > 0 && detour_steps_ == 0 && point.spinning &&
                         !point.gives_way() && (head == kNone || !guide_.steps[head].preempts) &&
                         lingered_ < kMostInsertions;
    lingered_ = lingers ? lingered_ + 1 : 0;
    return lingers;
  }

  /// The thread for the first step that is left and can be worked towards.
  ThreadIndex follow(const Threads& threads) {
    for (; cursor_ < guide_.steps.size(); ++cursor_) {
      const ThreadIndex part = guide_.steps[cursor_].thread;
      if (parts_[part].postponed || parts_[part].head != cursor_) continue;
      const ThreadIndex thread = cast_.actor(part);
      if (thread != kNone && threads.finished(thread)) continue;
      if (thread != kNone) look_ahead(part, threads.pending(thread));
      if (parts_[part].head != cursor_) continue;
      if (const ThreadIndex runner = runner_for(part, threads); runner != kNone) return runner;
      parts_[part].postponed = true;
      postponed_.push_back(part);
    }
    return kNone;
  }

  /// The postponed thread that is furthest behind and can now run.
  ThreadIndex catch_up(const Threads& threads) {
    ThreadIndex best = kNone;
    std::erase_if(postponed_, [&](ThreadIndex index) {
      Part& part = parts_[index];
      const ThreadIndex thread = cast_.actor(index);
      if (thread != kNone && threads.enabled(thread)) look_ahead(index, threads.pending(thread));
      part.postponed = part.head < cursor_;
      if (part.postponed && thread != kNone && can_advance(thread, threads) &&
          (best == kNone || part.head < parts_[best].head)) {
        best = index;
      }
      return !part.postponed;
    });
    return cast_.actor(best);
  }

  /// The part's own thread, or else whoever stands in its way.
  [[nodiscard]] ThreadIndex runner_for(ThreadIndex part, const Threads& threads) const {
    ThreadIndex thread = cast_.actor(part);
    if (thread != kNone && threads.has_deadline(thread) && early_timeouts_ &&
        is_wake_up(guide_.steps[parts_[part].head].kind)) {
      return thread;
    }
    if (thread == kNone) thread = cast_.actor(guide_.threads[part].parent);
    for (std::uint32_t hops = 0; thread != kNone && hops < threads.count(); ++hops) {
      if (threads.enabled(thread)) return can_advance(thread, threads) ? thread : kNone;
      thread = threads.blocker(thread);
      // A thread that the guide does not know runs only when the guide cannot go on without it.
      if (thread != kNone && cast_.part(thread) == kNone) return kNone;
    }
    return kNone;
  }

  [[nodiscard]] static bool is_wake_up(EventKind kind) {
    return kind == EventKind::timeout || kind == EventKind::wake;
  }

  /// Whether running the thread would be of use: it can run, and is not lost in a waiting loop.
  [[nodiscard]] bool can_advance(ThreadIndex thread, const Threads& threads) const {
    if (!threads.enabled(thread)) return false;
    const ThreadIndex index = cast_.part(thread);
    const bool is_running = thread == point_.thread;
    if (index == kNone) return is_running ? !point_.gives_way() : !threads.spinning(thread);
    const Part& part = parts_[index];
    if (part.head != kNone && matches(guide_.steps[part.head], threads.pending(thread)))
      return true;
    if (part.insertions >= kMostInsertions) return false;
    return is_running ? !point_.gives_way()
                      : !threads.spinning(thread) || part.insertions < kChancesOfASpinner;
  }

  void look_ahead(ThreadIndex part, const Operation& actual) {
    StepIndex at = parts_[part].head;
    for (std::uint32_t skipped = 0;
         at != kNone && skipped <= lookahead_ && guide_.steps[at].call == actual.call;
         at = successors_[at], ++skipped) {
      if (!matches(guide_.steps[at], actual)) continue;
      parts_[part].head = at;
      return;
    }
  }

  /// Accounts for the step that `thread` is about to take, and returns the thread.
  ThreadIndex take_step(ThreadIndex thread, const Threads& threads) {
    matched_ = nullptr;
    const ThreadIndex index = cast_.part(thread);
    if (index == kNone) return thread;
    Part& part = parts_[index];
    Operation actual = threads.pending(thread);
    if (!threads.enabled(thread) && actual.kind != EventKind::wake)
      actual.kind = EventKind::timeout;
    look_ahead(index, actual);
    if (is_landmark(actual.kind)) line_up(part, actual);
    if (part.head != kNone && matches(guide_.steps[part.head], actual)) {
      matched_ = &guide_.steps[part.head];
      part.head = successors_[part.head];
      part.insertions = 0;
    } else {
      ++part.insertions;
    }
    return thread;
  }

  /// At a spawn, a join or the edge of a call, drops whatever the guide has left before that.
  void line_up(Part& part, const Operation& edge) const {
    const CallTag stale = edge.kind == EventKind::call_begin ? CallTag::outside : edge.call;
    StepIndex at = part.head;
    while (at != kNone && guide_.steps[at].call == stale && !matches(guide_.steps[at], edge)) {
      at = successors_[at];
    }
    if (edge.kind == EventKind::call_end || (at != kNone && matches(guide_.steps[at], edge))) {
      part.head = at;
    }
  }

  /// For a search near the guide: now and then another thread takes a few steps out of turn.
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
  Cast cast_;
  Random random_;
  Point point_;
  std::uint32_t lingered_ = 0;
  std::vector<Part> parts_;
  std::vector<StepIndex> successors_;  // the same thread's next step
  StepIndex cursor_ = 0;               // only postponed threads have steps left before it
  std::vector<ThreadIndex> postponed_;
  const Step* matched_ = nullptr;
  std::uint32_t detours_;
  std::uint32_t detour_steps_ = 0;
  ThreadIndex detour_thread_ = kNone;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Guided& guided, const Plan& plan) {
  return std::make_unique<GuidedScheduler>(plan, guided);
}

}  // namespace stressmin
