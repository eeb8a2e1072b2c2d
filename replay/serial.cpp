#include "replay/serial.hpp"

#include "replay/exact.hpp"
#include "replay/thread_map.hpp"

namespace stressmin {
namespace {

class SerialScheduler final : public Scheduler {
 public:
  SerialScheduler(const Schedule& schedule, const Guide& order)
      : order_(order.steps),
        thread_map_(order),
        random_(schedule.seed),
        takes_turns_(schedule.variant == 0),
        // A test that is wrong for lack of a call shows it when one thread runs far ahead.
        switch_odds_(schedule.variant % 2 == 0 ? 0 : 1 + random_.below(3)),
        resumes_first_(schedule.variant % 8 != 5),
        sleeps_through_(schedule.variant % 4 == 3) {
    terms.sees_loops = true;
  }

  void spawned(ThreadIndex thread, ThreadKey key) override { thread_map_.spawned(thread, key); }

  Grant next(const Point& point, const Threads& threads) override {
    const ThreadIndex thread = choose_thread(point, threads);
    if (!order_.empty() && thread == thread_map_.in_run(order_.front().thread) &&
        threads.pending(thread).kind == order_.front().kind) {
      order_ = order_.subspan(1);
    }
    return {thread};
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    return draw_option(choice, random_, 0);
  }

  std::unique_ptr<Scheduler> successor() override { return make_exact_scheduler(); }

 private:
  ThreadIndex choose_thread(const Point& point, const Threads& threads) {
    const EventKind kind = threads.pending(point.thread).kind;
    // Tests widen their races with short sleeps. Such a call stays whole only if the others wait.
    if (sleeps_through_ && kind == EventKind::wake && point.thread != kMainThread &&
        threads.has_deadline(point.thread) && !threads.spinning(point.thread)) {
      return point.thread;
    }
    const bool is_between_calls = kind == EventKind::call_begin;
    const bool must_leave = point.gives_way() || (is_between_calls && point.spinning);
    if (!must_leave && !is_between_calls) return point.thread;
    if (const ThreadIndex woken = resume_call(point, threads); woken != kNone) return woken;
    if (const ThreadIndex wanted = next_in_order(point, must_leave, threads); wanted != kNone) {
      return wanted;
    }
    const bool leaves = must_leave || (switch_odds_ != 0 && random_.one_in(switch_odds_ + 1));
    if (!leaves) return point.thread;
    const ThreadIndex other = takes_turns_ ? threads.next_in_line() : threads.other(random_.bits());
    return other == kNone ? point.thread : other;
  }

  /// A call that had to wait is closest to whole if it ends before any other begins.
  ThreadIndex resume_call(const Point& point, const Threads& threads) {
    if (!resumes_first_) return kNone;
    std::erase(waiting_, point.thread);
    const auto woken =
        std::ranges::find_if(waiting_, [&](ThreadIndex thread) { return threads.enabled(thread); });
    const ThreadIndex thread = woken == waiting_.end() ? kNone : *woken;
    if (thread != kNone) waiting_.erase(woken);
    if (!point.can_continue && threads.pending(point.thread).call != CallTag::outside) {
      waiting_.push_back(point.thread);
    }
    return thread;
  }

  ThreadIndex next_in_order(const Point& point, bool must_leave, const Threads& threads) {
    for (; !order_.empty(); order_ = order_.subspan(1)) {
      const ThreadIndex thread = thread_map_.in_run(order_.front().thread);
      if (thread != kNone && threads.enabled(thread) && !(must_leave && thread == point.thread)) {
        return thread;
      }
      if (thread == kNone) return kNone;  // it is still to be spawned
    }
    return kNone;
  }

  std::span<const GuideStep> order_;
  ThreadMap thread_map_;
  Random random_;
  bool takes_turns_;
  std::uint32_t switch_odds_;
  bool resumes_first_;
  bool sleeps_through_;
  std::vector<ThreadIndex> waiting_;  // blocked in a call
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Serial& serial, const Plan& plan) {
  return std::make_unique<SerialScheduler>(plan.schedule, serial.order);
}

}  // namespace stressmin
