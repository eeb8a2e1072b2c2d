#include "replay/serial.hpp"

#include "replay/cast.hpp"
#include "replay/patience.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kLongestRescan = 500;

class SerialScheduler final : public Scheduler {
 public:
  explicit SerialScheduler(const Schedule& schedule)
      : order_(schedule.guide.steps),
        cast_(schedule.guide),
        patience_(schedule.seed),
        // A test that is wrong for lack of a call shows it when one thread runs far ahead.
        switch_odds_(schedule.variant % 2 == 0 ? 0 : 1 + patience_.random().below(3)),
        resumes_first_(schedule.variant % 8 != 5),
        sleeps_through_(schedule.variant % 4 == 3) {}

  void spawned(ThreadIndex thread, ThreadKey key) override { cast_.spawned(thread, key); }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    const ThreadIndex thread = choose(point, threads);
    if (!order_.empty() && thread == cast_.actor(order_.front().thread) &&
        threads.pending(thread).kind == order_.front().kind) {
      order_ = order_.subspan(1);
    }
    return thread;
  }

  ThreadIndex choose_waiter(std::span<const ThreadIndex> waiters) override {
    return waiters[patience_.random().below(static_cast<std::uint32_t>(waiters.size()))];
  }

 private:
  ThreadIndex choose(const Point& point, const Threads& threads) {
    const EventKind kind = threads.pending(point.thread).kind;
    // Tests widen their races with short sleeps. Such a call stays whole only if the others wait.
    if (sleeps_through_ && kind == EventKind::wake && point.thread != kMainThread &&
        threads.has_deadline(point.thread) && !threads.spinning(point.thread)) {
      return point.thread;
    }
    const bool is_between_calls = kind == EventKind::call_begin;
    // A call that goes over the same data again only looks like a spin, and must stay whole.
    spins_ = point.spinning ? spins_ + 1 : 0;
    const bool spins =
        point.spinning && (is_between_calls || point.yielded || spins_ > kLongestRescan);
    const bool must_leave = patience_.must_leave({point.thread, point.can_continue, spins});
    if (!must_leave && !is_between_calls) return point.thread;
    spins_ = 0;
    if (const ThreadIndex woken = resume_call(point, threads); woken != kNone) return woken;
    if (const ThreadIndex wanted = next_in_order(point, must_leave, threads); wanted != kNone) {
      return wanted;
    }
    const bool leaves =
        must_leave || (switch_odds_ != 0 && patience_.random().one_in(switch_odds_ + 1));
    return leaves ? patience_.leave(point, threads) : point.thread;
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
      const ThreadIndex thread = cast_.actor(order_.front().thread);
      if (thread != kNone && threads.enabled(thread) && !(must_leave && thread == point.thread)) {
        return thread;
      }
      if (thread == kNone) return kNone;  // it is still to be spawned
    }
    return kNone;
  }

  std::span<const Step> order_;
  Cast cast_;
  Patience patience_;
  std::uint32_t switch_odds_;
  bool resumes_first_;
  bool sleeps_through_;
  std::uint32_t spins_ = 0;
  std::vector<ThreadIndex> waiting_;  // blocked in a call
};

}  // namespace

std::unique_ptr<Scheduler> make_serial_scheduler(const Schedule& schedule) {
  return std::make_unique<SerialScheduler>(schedule);
}

}  // namespace stressmin
