// Makes the given calls in their order, one at a time. The next begins only when
// nothing more can come of those before: they have returned, or are blocked with no deadline, or
// have spun or slept for longer than any bounded wait would.

#include <algorithm>

#include "search/schedulers/schedulers.hpp"

namespace stressmin {
namespace {

/// Libraries spin some 10,000 times before they sleep or give up.
constexpr std::uint32_t kLongestSpin = 60'000;

/// A spinner notices a change within so many steps.
constexpr std::uint32_t kStepsToNoticeAChange = 64;
constexpr std::uint32_t kLongestTurnOfACall = 2'000;

class OrderedScheduler final : public Scheduler {
 public:
  OrderedScheduler(const Plan& plan, const strategy::Ordered& ordered)
      : calls_(ordered.calls),
        most_sleeps_(2 * plan.limits.idle_jumps()),
        lets_others_settle_(plan.environment_seed % 2 == 1) {
    terms.sees_loops = true;
  }

  Grant next(const Point& point, const Threads& threads) override {
    return {choose_thread(point, threads)};
  }

  bool accept(ThreadIndex /*due*/, const Threads& threads) override {
    return ++sleeps_ < most_sleeps_ || !has_open_call(threads);
  }

 private:
  ThreadIndex choose_thread(const Point& point, const Threads& threads) {
    spins_ += point.spinning ? 1 : 0;
    if (point.can_continue && !awaits_turn(point.thread, threads) &&
        ++turn_ < (point.spinning ? kStepsToNoticeAChange : kLongestTurnOfACall)) {
      return point.thread;
    }
    const bool is_in_call = has_open_call(threads);
    if (!is_in_call) spins_ += turn_;
    turn_ = 0;
    const ThreadIndex caller = next_caller(threads);
    if (!is_in_call && caller != kNone && (!lets_others_settle_ || spins_ >= kLongestSpin))
      return begin_call(caller);
    const bool runs_spinners = is_in_call ? spins_ < kLongestSpin : caller == kNone;
    for (std::uint32_t i = 1; i <= threads.count(); ++i) {
      const ThreadIndex thread = (point.thread + i) % threads.count();
      if (threads.enabled(thread) && !awaits_turn(thread, threads) &&
          (runs_spinners || !threads.spinning(thread)))
        return thread;
    }
    if (threads.next_deadline() != kNone &&
        (is_in_call ? ++sleeps_ < most_sleeps_ : caller == kNone)) {
      spins_ = std::min(spins_, kLongestSpin - kStepsToNoticeAChange);
      return threads.next_deadline();
    }
    return caller == kNone ? kNone : begin_call(caller);
  }

  [[nodiscard]] bool awaits_turn(ThreadIndex thread, const Threads& threads) const {
    const Operation& operation = threads.pending(thread);
    return operation.kind == EventKind::call_begin &&
           std::ranges::count(calls_, operation.call) > 0;
  }

  [[nodiscard]] bool has_open_call(const Threads& threads) const {
    for (ThreadIndex thread = 0; thread < threads.count(); ++thread) {
      if (threads.pending(thread).call != CallTag::outside && !awaits_turn(thread, threads))
        return true;
    }
    return false;
  }

  [[nodiscard]] ThreadIndex next_caller(const Threads& threads) const {
    for (ThreadIndex thread = 0; thread < threads.count() && !calls_.empty(); ++thread) {
      if (threads.pending(thread).call == calls_.front() && threads.enabled(thread)) return thread;
    }
    return kNone;
  }

  ThreadIndex begin_call(ThreadIndex caller) {
    calls_ = calls_.subspan(1);
    spins_ = sleeps_ = 0;
    return caller;
  }

  std::span<const CallTag> calls_;  // those that have not begun
  std::uint64_t most_sleeps_;
  bool lets_others_settle_;  // threads of the class's own run between the calls
  std::uint32_t turn_ = 0;
  std::uint32_t spins_ = 0;  // this and the next count from the start of the last call
  std::uint32_t sleeps_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Ordered& ordered, const Plan& plan) {
  return std::make_unique<OrderedScheduler>(plan, ordered);
}

}  // namespace stressmin
