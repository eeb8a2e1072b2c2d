// Builds a simple schedule instead of simplifying a random one. The test runs serially until a
// thread comes to a suspected place. That thread is held, others run, and then it goes on. The
// reducer uses this where a run is too long for preemptions at random steps to meet the place.
//
// The first preemption is at the first point. Variant 0 is *plain*: it holds the first
// thread to arrive there, until all others have had time to act. The others draw the arrival, the
// thread that takes over, for how long the held one stays out, and where any further preemptions
// are.

#include <algorithm>
#include <bit>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/weak_sampler.hpp"

namespace stressmin {
namespace {

/// This bounds the steps between two preemptions, and those that a held thread sits out while
/// others wait.
constexpr std::uint32_t kLongestDelay = 1 << 14;

constexpr std::uint32_t kPlainAbsence = 1 << 12;
/// While others end or block, it may sit out so many. That is all of a test of moderate length.
constexpr std::uint32_t kLongestAbsence = 1 << 19;

/// Most failures come this soon after their hold.
constexpr std::uint32_t kShortTail = 1 << 16;

/// A run of a test that can fail early is given up if its holds come far later than this.
constexpr std::uint64_t kLongestPrefix = 1 << 22;

/// So many of the first free switches may go out of turn, which changes who meets whom.
constexpr std::uint32_t kShuffledSwitches = 32;

class HoldScheduler final : public Scheduler {
 public:
  HoldScheduler(const Schedule& schedule, const strategy::Hold& hold)
      : random_(schedule.seed),
        weak_(schedule),
        points_(hold.points),
        tail_(hold.tail),
        holds_left_(hold.count),
        is_plain_(schedule.variant == 0),
        shuffles_left_(!is_plain_ && random_.one_in(2) ? kShuffledSwitches : 0) {
    if (holds_left_ == 0) return;
    aim_at(points_.front());
    if (is_plain_) delay_ = 0;
    if (!random_.one_in(4) && !is_plain_) tail_ = std::min(tail_, kShortTail);
    if (hold.tail != 0) opens_by_ = 2 * std::uint64_t{hold.tail} + kLongestPrefix;
  }

  ThreadIndex next(const Point& point, const Threads& threads) override {
    if (point.thread == held_) held_ = kNone;
    if (holds_left_ > 0 && !point.gives_way() && is_due(point, threads))
      return preempt(point, threads);
    const ThreadIndex thread = point.gives_way() ? successor(point, threads) : point.thread;
    if (thread == held_) held_ = kNone;
    if (holds_left_ > 0) return threads.steps() < opens_by_ ? thread : kNone;
    granted_steps_ = tail_ == 0 ? UINT32_MAX : tail_;
    if (held_ != kNone || tail_ == 0) return thread;
    ends_at_ = std::min(ends_at_, threads.steps() + tail_);
    return threads.steps() < ends_at_ ? thread : kNone;
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    return choice.kind == OpenChoice::Kind::weak ? weak_.draw(choice) : 0;
  }

 private:
  /// Small numbers are as likely as large ones.
  std::uint32_t draw_up_to(std::uint32_t most) {
    return random_.below(std::min(most, 1U << random_.below(std::bit_width(most))) + 1);
  }

  /// The places come in the order of suspicion.
  HoldPoint draw_point() {
    const auto count = static_cast<std::uint32_t>(points_.size());
    if (random_.one_in(4)) return points_[random_.below(count)];
    std::uint32_t index = 0;
    while (index + 1 < count && random_.one_in(3)) ++index;
    return points_[index];
  }

  void aim_at(HoldPoint point) {
    stack_hash_ = point.stack_hash;
    // An early hold is cheap to try, but a failure may need the state that the test builds up.
    const std::uint32_t arrivals = std::min(point.arrivals, UINT32_MAX / 2);
    delay_ = random_.one_in(4) ? random_.below(arrivals + arrivals / 2 + 1) : draw_up_to(arrivals);
    wants_stack_hashes_ = stack_hash_ != StackHash::any;
  }

  bool is_due(const Point& point, const Threads& threads) {
    if (stack_hash_ != StackHash::any && threads.pending(point.thread).stack_hash != stack_hash_)
      return false;
    if (threads.other(0) == kNone) return false;
    return delay_ == 0 || delay_-- == 0;
  }

  ThreadIndex preempt(const Point& point, const Threads& threads) {
    const bool goes_back = held_ != kNone && threads.enabled(held_) && random_.one_in(2);
    const ThreadIndex thread = goes_back   ? held_
                               : is_plain_ ? threads.next_in_line()
                                           : threads.other(random_.bits());
    held_ = point.thread;
    held_at_ = threads.steps();
    absence_ = is_plain_ ? kPlainAbsence : random_.one_in(3) ? 0 : draw_up_to(kLongestDelay);
    outstays_others_ = !is_plain_ && random_.one_in(2);
    stack_hash_ = StackHash::any;
    delay_ = draw_up_to(kLongestDelay);
    wants_stack_hashes_ = false;
    if (--holds_left_ > 0 && random_.one_in(2)) aim_at(draw_point());
    return thread;
  }

  ThreadIndex successor(const Point& point, const Threads& threads) {
    if (held_ != kNone && threads.enabled(held_)) {
      const bool outstays = outstays_others_ && !point.can_continue;
      if (threads.steps() - held_at_ >= (outstays ? kLongestAbsence : absence_)) return held_;
      constexpr int kDraws = 8;
      for (int draw = 0; draw < kDraws; ++draw) {
        if (const ThreadIndex other = threads.other(random_.bits()); other != held_) return other;
      }
      return point.can_continue ? point.thread : held_;
    }
    if (shuffles_left_ == 0) return default_choice(point, threads);
    --shuffles_left_;
    const ThreadIndex other = threads.other(random_.bits());
    return other == kNone ? point.thread : other;
  }

  Random random_;
  WeakSampler weak_;
  std::span<const HoldPoint> points_;
  std::uint32_t tail_;  // the run ends so many steps after its last hold has closed, unless 0
  std::uint32_t holds_left_;
  bool is_plain_;
  std::uint32_t shuffles_left_;
  StackHash stack_hash_ = StackHash::any;  // of the next preemption
  std::uint32_t delay_ = 0;                // the arrivals there that are still to pass
  ThreadIndex held_ = kNone;
  std::uint64_t held_at_ = 0;
  std::uint32_t absence_ = 0;  // it goes on at the first free switch after so many steps
  bool outstays_others_ = false;
  std::uint64_t opens_by_ = kUnlimited;
  std::uint64_t ends_at_ = kUnlimited;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Hold& hold, const Plan& plan) {
  return std::make_unique<HoldScheduler>(plan.schedule, hold);
}

}  // namespace stressmin
