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

/// So many free switches in a row may go out of turn, which changes who meets whom.
constexpr std::uint32_t kShuffledSwitches = 32;

/// Draws a chain of holds, each of which counts its arrivals from the one before.
class HoldChain {
 public:
  HoldChain(std::span<const HoldPoint> points, Random& random) : points_(points), random_(random) {}

  Hold draw(bool is_first, bool is_plain) {
    const bool is_aimed = is_first || random_.one_in(2);
    const HoldPoint point = is_first ? points_.front() : is_aimed ? draw_point() : HoldPoint();
    const std::uint64_t absence = is_plain            ? kPlainAbsence
                                  : random_.one_in(3) ? 0
                                                      : draw_up_to(kLongestDelay);
    return {
        {.at = point.at,
         .arrivals_to_skip = is_first && is_plain ? 0
                             : is_aimed           ? draw_arrival(point)
                                                  : draw_up_to(kLongestDelay),
         .follows = !is_first,
         .goes_back = random_.one_in(2)},
        {.absence = absence,
         .absence_while_others_block = !is_plain && random_.one_in(2) ? kLongestAbsence : absence,
         .turn = 1}};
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

  /// An early hold is cheap to try, but a failure may need the state that the test builds up.
  std::uint32_t draw_arrival(HoldPoint point) {
    const std::uint32_t arrivals = std::min(point.arrivals, UINT32_MAX / 2);
    return random_.one_in(4) ? random_.below(arrivals + arrivals / 2 + 1) : draw_up_to(arrivals);
  }

  std::span<const HoldPoint> points_;
  Random& random_;
};

/// Follows the default schedule, but may take the threads out of turn at the start and after a
/// hold.
class ShufflingScheduler final : public Scheduler {
 public:
  ShufflingScheduler(const Schedule& schedule, const strategy::Hold& hold)
      : random_(schedule.seed),
        weak_(schedule),
        is_plain_(schedule.variant == 0),
        shuffles_left_(!is_plain_ && random_.one_in(2) ? kShuffledSwitches : 0) {
    HoldChain chain(hold.points, random_);
    for (std::uint32_t index = 0; index < hold.count; ++index)
      terms.holds.push_back(chain.draw(index == 0, is_plain_));
    if (hold.tail == 0 || hold.count == 0) return;
    terms.tail = is_plain_ || random_.one_in(4) ? hold.tail : std::min(hold.tail, kShortTail);
    terms.last_start = 2 * std::uint64_t{hold.tail} + kLongestPrefix;
  }

  Grant next(const Point& point, const Threads& threads) override {
    if (point.is_held && !is_plain_) shuffles_left_ = kShuffledSwitches;
    if (shuffles_left_ == 0 || !point.gives_way())
      return {default_choice(point, threads), kUnlimited};
    --shuffles_left_;
    const ThreadIndex other = threads.other(random_.bits());
    return {other == kNone ? point.thread : other, kUnlimited};
  }

  std::uint32_t choose(const OpenChoice& choice, const Threads& /*threads*/) override {
    return choice.kind == OpenChoice::Kind::weak ? weak_.draw(choice) : 0;
  }

 private:
  Random random_;
  WeakSampler weak_;
  bool is_plain_;
  std::uint32_t shuffles_left_;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Hold& hold, const Plan& plan) {
  return std::make_unique<ShufflingScheduler>(plan.schedule, hold);
}

}  // namespace stressmin
