#include "search/dpor/race_finder.hpp"

#include <algorithm>

#include "search/dpor/touch_index.hpp"

namespace stressmin::dpor {
namespace {

/// A step with more touches than this is said to touch everything.
constexpr std::size_t kMostTouchesSent = 256;

/// The turns only save redundant runs, so a long reversal needs no more than its beginning.
constexpr std::size_t kMostTurnsSent = 32;

class RaceFinder {
 public:
  RaceFinder(const StepLog& log, StepNumber first_new_step, FeedbackSink& sink)
      : log_(log),
        first_new_step_(first_new_step),
        sink_(sink),
        width_(log.threads()),
        index_(log),
        clocks_((std::size_t{log.size()} + 1) * width_),
        latest_(width_),
        choices_(log.choices()) {}

  void run(std::span<const Unseen> unseen) {
    for (StepNumber step = 1; step <= log_.size(); ++step) {
      order(step);
      if (step == first_new_step_) describe(step);
      if (step >= first_new_step_ || log_[step].is_pending) find_races(step);
      for (; !choices_.empty() && choices_.front().step == step; choices_ = choices_.subspan(1))
        send_options(choices_.front());
      if (!log_[step].is_pending) latest_[log_[step].thread] = step;
    }
    for (const auto [step, thread] : unseen) {
      if (send_race(step, mask_of(thread))) sink_.write(feedback::ReversingTurn{thread, 1});
    }
  }

 private:
  /// For each thread, a clock has the latest of its steps that happens before.
  std::span<StepNumber> clock_of(StepNumber step) {
    return std::span(clocks_).subspan(std::size_t{step} * width_, width_);
  }

  /// A step counts as preceding itself.
  bool precedes(StepNumber earlier, StepNumber later) {
    return clock_of(later)[log_[earlier].thread] >= earlier;
  }

  /// Lists the steps that this one directly follows, and joins their clocks.
  void order(StepNumber number) {
    const Step& step = log_[number];
    causes_.assign({latest_[step.thread], step.cause});
    if (step.follows_all) causes_.insert(causes_.end(), latest_.begin(), latest_.end());
    conflicts_.clear();
    releases_.clear();
    beside_atomic_.clear();
    bool has_met_atomic = false;
    for (const Touch& touch :
         step.is_pending ? std::span<const Touch>() : log_.touches_of(number)) {
      std::vector<StepNumber>& list =
          step.lock != 0 && touch.address == step.lock ? releases_ : conflicts_;
      const std::size_t known = list.size();
      index_.add(touch, number, list);
      if (std::exchange(has_met_atomic, true))
        beside_atomic_.insert(beside_atomic_.end(), list.begin() + std::ptrdiff_t(known),
                              list.end());
    }
    std::erase_if(conflicts_, [&](StepNumber each) { return log_[each].thread == step.thread; });
    std::ranges::sort(conflicts_);
    conflicts_.erase(std::unique(conflicts_.begin(), conflicts_.end()), conflicts_.end());
    const std::span<StepNumber> clock = clock_of(number);
    for_each_predecessor([&](StepNumber earlier) {
      std::ranges::transform(clock, clock_of(earlier), clock.begin(), std::ranges::max);
    });
    clock[step.thread] = number;
  }

  void for_each_predecessor(auto visit) {
    for (const std::vector<StepNumber>* list : {&causes_, &releases_, &conflicts_}) {
      for (const StepNumber earlier : *list) {
        if (earlier != 0) visit(earlier);
      }
    }
  }

  bool precedes_any(StepNumber earlier, std::span<const StepNumber> steps) {
    return std::ranges::any_of(steps, [&](StepNumber each) { return precedes(earlier, each); });
  }

  void find_races(StepNumber number) {
    // A lock cannot be taken before the unlock that it waits for, but it can before the other
    // thread has taken it.
    for (const StepNumber earlier : {log_[number].rival, log_[number].waker}) {
      if (earlier != 0 && !precedes_any(earlier, causes_)) reverse(earlier, number);
    }
    for (std::size_t i = 0; i < conflicts_.size(); ++i) {
      const StepNumber earlier = conflicts_[i];
      if (!precedes_any(earlier, causes_) && !precedes_any(earlier, releases_) &&
          !precedes_any(earlier, std::span(conflicts_).subspan(i + 1)))
        reverse(earlier, number);
    }
  }

  /// The reversed run takes the steps between the two that do not follow `earlier`, and then
  /// `later`. Its *initials* are the threads whose first step there follows none of the others.
  void reverse(StepNumber earlier, StepNumber later) {
    ThreadMask initials = 0;
    ThreadMask met = mask_of(log_[earlier].thread);
    turns_.clear();
    for (StepNumber step = earlier + 1; step < later; ++step) {
      const ThreadIndex thread = log_[step].thread;
      if (log_[step].is_pending || precedes(earlier, step)) continue;
      if ((met & mask_of(thread)) == 0 &&
          std::ranges::count_if(clock_of(step), [&](StepNumber each) { return each > earlier; }) ==
              1)
        initials |= mask_of(thread);
      met |= mask_of(thread);
      add_to_turns(thread);
    }
    bool is_initial = true;
    for_each_predecessor([&](StepNumber each) {
      is_initial &= each <= earlier || each == later || precedes(earlier, each);
    });
    if (is_initial) initials |= mask_of(log_[later].thread);
    add_to_turns(log_[later].thread);
    if (!send_race(earlier, initials)) return;
    for (const feedback::ReversingTurn& turn :
         std::span(turns_).first(std::min(turns_.size(), kMostTurnsSent)))
      sink_.write(turn);
  }

  void add_to_turns(ThreadIndex thread) {
    if (turns_.empty() || turns_.back().thread != thread) turns_.push_back({thread, 0});
    ++turns_.back().steps;
  }

  /// Returns false if the reversal is covered already, or cannot be made.
  bool send_race(StepNumber step, ThreadMask initials) {
    if (log_[step].is_late_lap) sink_.write(feedback::Gaps{kCutLoop});
    if (step <= 1 || log_[step].is_late_lap || log_[step].is_forced ||
        (initials & log_[step].asleep) != 0 || !sent_.insert(mix(step, initials)))
      return false;
    describe(step);
    sink_.write(feedback::Race{initials});
    return true;
  }

  /// To miss a store is the same as to come before it. So a weak option needs a run of its own
  /// only if the store precedes the step by some way other than their common atomic.
  void send_options(const InnerChoice& choice) {
    const bool is_one_event = log_[choice.step].events == 1;
    std::uint32_t first = 1;
    while (is_one_event && first < std::min<std::size_t>(choice.options, choice.missed.size()) &&
           choice.missed[first] != 0 && !precedes_any(choice.missed[first], causes_) &&
           !precedes_any(choice.missed[first], beside_atomic_))
      ++first;
    if (first == choice.options) return;
    describe(choice.step);
    sink_.write(feedback::Options{choice.number, first, choice.options - 1});
  }

  void describe(StepNumber step) {
    if (std::exchange(described_, step) == step) return;
    sink_.write(feedback::StepTaken{step, log_[step].thread});
    const std::span<const Touch> touches = log_.touches_of(step);
    if (touches.size() > kMostTouchesSent)
      return sink_.write(feedback::Touched{{0, Touch::kEverything}});
    for (const Touch& touch : touches) sink_.write(feedback::Touched{touch});
  }

  const StepLog& log_;
  StepNumber first_new_step_;
  FeedbackSink& sink_;
  std::uint32_t width_;
  TouchIndex index_;
  std::vector<StepNumber> clocks_;
  std::vector<StepNumber> latest_;  // of each thread
  std::span<const InnerChoice> choices_;
  NumberMap sent_;
  StepNumber described_ = 0;
  std::vector<feedback::ReversingTurn> turns_;

  // These are the predecessors of the step in hand.
  std::vector<StepNumber> causes_;         // It cannot come before these at all.
  std::vector<StepNumber> releases_;       // These have used the lock that it waits for.
  std::vector<StepNumber> conflicts_;      // sorted
  std::vector<StepNumber> beside_atomic_;  // those that are met through any touch but the first
};

}  // namespace

void send_races(const StepLog& log, StepNumber first_new_step, std::span<const Unseen> unseen,
                FeedbackSink& sink) {
  RaceFinder(log, first_new_step, sink).run(unseen);
}

}  // namespace stressmin::dpor
