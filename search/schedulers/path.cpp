// One run of an exhaustive search. The run's choices are numbered, and each takes its option 0,
// which never preempts, unless a decision names another. The options that lie beyond the last
// decision are sent back as feedback, and the planner makes further paths of them.
//
// A waiting loop would make the tree endless. So a thread that is known to wait is left, and gets
// no further turn until some thread has done something new. Until that is known, the options in a
// loop that looks like a spin are held back. They are written only if the loop then ends by itself.

#include <algorithm>
#include <utility>

#include "search/schedulers/schedulers.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kMostChoicesOfAStep = 8;

/// To leave a thread at a yield is no preemption. But two threads could yield to each other for
/// ever, so only its first so many yields are free here.
constexpr std::uint32_t kFreeYields = 3;

class PathScheduler final : public Scheduler {
 public:
  PathScheduler(const Plan& plan, const strategy::Path& path, FeedbackSink& sink)
      : sink_(sink),
        decisions_(path.decisions),
        preemptions_left_(path.preemption_bound),
        early_timeouts_(plan.scenario.nondeterminism.early_timeouts),
        is_generated_(generated::objects_of(plan.scenario) != nullptr) {
    terms.sees_loops = true;
  }

  void spawned(ThreadIndex /*thread*/, ThreadKey /*key*/) override { tasks_.emplace_back(); }

  Grant next(const Point& point, const Threads& threads) override {
    // Numbered by its step, a choice keeps its number when the filter changes.
    if (is_generated_)
      choices_ = static_cast<std::uint32_t>(threads.steps() + 1) * kMostChoicesOfAStep;
    const ThreadIndex thread = choose_thread(point, threads);
    last_step_ = threads.pending(thread).kind;
    return {thread};
  }

  bool accept(ThreadIndex due, const Threads& threads) override {
    if (due != threads.running() && threads.enabled(threads.running())) cut_loop();
    return true;
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    // The generator varies the picks of its tests by itself.
    if (is_generated_ && choice.kind == OpenChoice::Kind::pick) return 0;
    // Its only bound is that on preemptions.
    if (is_generated_ && choice.kind == OpenChoice::Kind::weak)
      return decide(choice.options, Price::preemption);
    return decide(choice.options, price_of(choice.kind));
  }

 private:
  struct Task {
    std::uint64_t spent_at = 0;  // `progress_` when it was last left waiting
    std::uint32_t yields = 0;
  };

  ThreadIndex choose_thread(const Point& point, const Threads& threads) {
    Task& task = tasks_[point.thread];
    if (!threads.spinning(point.thread) && !point.waiting) ++progress_;
    if (point.waiting) cut_loop();
    is_in_loop_ = point.spinning && !point.waiting;
    if (!is_in_loop_) {
      for (const feedback::Branch& branch : held_back_) sink_.write(branch);
      held_back_.clear();
    }
    if (!point.can_continue || point.waiting) {
      if (point.waiting || threads.spinning(point.thread)) task.spent_at = progress_;
      return leave(point, threads);
    }
    if (point.yielded && ++task.yields <= kFreeYields) {
      const std::span<const ThreadIndex> others = others_than(point, threads);
      if (const std::uint32_t option = decide(1 + others.size(), Price::nothing); option != 0)
        return others[option - 1];
    } else if (point.yielded) {
      send_cut();
    }
    return is_scaffolding(threads.pending(point.thread).kind) ? point.thread
                                                              : go_on_or_preempt(point, threads);
  }

  void cut_loop() {
    held_back_.clear();
    send_cut();
  }

  void send_cut() {
    if (!std::exchange(has_cut_, true)) sink_.write(feedback::LoopCutShort());
  }

  /// In a generated test, a preemption before one of these steps does no more than one elsewhere.
  [[nodiscard]] bool is_scaffolding(EventKind kind) const {
    if (!is_generated_ || !is_structural(kind)) return false;
    return kind != EventKind::call_begin || last_step_ == EventKind::start;
  }

  ThreadIndex go_on_or_preempt(const Point& point, const Threads& threads) {
    const ThreadIndex running = point.thread;
    if (preemptions_left_ == 0 && has_met_bound_) return running;
    const ThreadIndex sleeper = early_timeouts_ ? threads.next_deadline() : kNone;
    const std::span<const ThreadIndex> others = others_than(point, threads);
    const std::uint32_t option =
        decide(1 + others.size() + (sleeper == kNone ? 0 : 1), Price::preemption);
    if (option == 0) return running;
    return option <= others.size() ? others[option - 1] : sleeper;
  }

  ThreadIndex leave(const Point& point, const Threads& threads) {
    const ThreadIndex running = point.thread;
    const ThreadIndex sleeper = early_timeouts_ ? threads.next_deadline() : kNone;
    if (sleeper != kNone && !threads.spinning(running) && decide(2, Price::preemption) == 1)
      return sleeper;
    const std::span<ThreadIndex> others = others_than(point, threads);
    if (others.empty()) return running;
    const auto fresh = std::remove_if(others.begin(), others.end(), [&](ThreadIndex thread) {
      return tasks_[thread].spent_at == progress_;
    });
    if (fresh == others.begin()) return threads.next_in_line();
    return others[decide(static_cast<std::size_t>(fresh - others.begin()), Price::nothing)];
  }

  /// Returns the other enabled threads in a ring that starts after the running one, so that option
  /// 0 is fair.
  static std::span<ThreadIndex> others_than(const Point& point, const Threads& threads) {
    const std::span<ThreadIndex> all = threads.all_enabled();
    std::ranges::sort(all, {}, [&](ThreadIndex thread) { return thread - point.thread - 1; });
    return all.first(all.size() - (point.can_continue ? 1 : 0));
  }

  std::uint32_t decide(std::size_t options, Price price) {
    if (options <= 1) return 0;
    const auto others = static_cast<std::uint32_t>(options - 1);

    if (price == Price::preemption && preemptions_left_ == 0) {
      if (!std::exchange(has_met_bound_, true)) sink_.write(feedback::BoundReached());
      return 0;
    }
    const std::uint32_t choice = choices_++;
    if (const feedback::Branch branch{choice, others, price}; decisions_.empty())
      is_in_loop_ ? held_back_.push_back(branch) : sink_.write(branch);
    if (decisions_.empty() || decisions_.front().choice > choice) return 0;
    const std::uint32_t option = std::min(decisions_.front().option, others);
    decisions_ = decisions_.subspan(1);
    if (price == Price::preemption) --preemptions_left_;
    return option;
  }

  FeedbackSink& sink_;
  std::span<const Decision> decisions_;
  std::uint32_t preemptions_left_;
  bool early_timeouts_;
  bool is_generated_;
  EventKind last_step_ = EventKind::start;
  bool has_met_bound_ = false;
  bool has_cut_ = false;
  bool is_in_loop_ = false;
  std::vector<feedback::Branch> held_back_;
  std::uint32_t choices_ = 0;
  std::uint64_t progress_ = 1;  // grows with each step that is no part of a spin
  std::vector<Task> tasks_;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Path& path, const Plan& plan,
                                          FeedbackSink& sink) {
  return std::make_unique<PathScheduler>(plan, path, sink);
}

}  // namespace stressmin
