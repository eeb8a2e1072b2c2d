// Builds a simple schedule instead of simplifying a random one. The test runs serially until a
// thread comes to a suspected place. That thread is held, others run, and then it goes on. The
// reducer uses this where a run is too long for preemptions at random steps to meet the place.
//
// Variant 0 is *plain*: it holds the first thread to arrive at the first point, until all others
// have had time to act. The others draw the arrival, the thread that takes over, for how long the
// held one stays out, and where any further preemptions are, before that one or after it.

#include <algorithm>
#include <bit>

#include "search/schedulers/schedulers.hpp"
#include "search/schedulers/weak_sampler.hpp"

namespace stressmin {
namespace {

constexpr std::uint32_t kPlainAbsence = 1 << 12;
/// While others end or block, it may sit out so many. That is all of a test of moderate length.
constexpr std::uint32_t kLongestAbsence = 1 << 19;

/// A run of a test that can fail early is given up if its holds come far later than this.
constexpr std::uint64_t kLongestPrefix = 1 << 22;

/// So many free switches in a row may go out of turn, which changes who meets whom.
constexpr std::uint32_t kShuffledSwitches = 32;

constexpr std::uint32_t kSpuriousOdds = 8;

/// Draws the holds of one run.
class HoldDrawer {
 public:
  HoldDrawer(std::span<const HoldPoint> points, std::uint32_t span, Random& random)
      : points_(points), span_(span), random_(random) {}

  /// Each hold of a chain counts its arrivals from the one before.
  std::vector<Hold> draw_chain(std::uint32_t count, bool is_plain) {
    std::vector<Hold> holds;
    const std::uint32_t aimed = is_plain || count == 0 ? 0 : random_.below(count);
    for (std::uint32_t index = 0; index < count; ++index) {
      const HoldPoint point = index == aimed      ? points_.front()
                              : random_.one_in(2) ? draw_point()
                                                  : HoldPoint{LocationId::none, span_};
      const bool is_exact = is_plain && index == 0;
      holds.push_back({{.at = point.at,
                        .arrivals_to_skip = is_exact ? 0 : draw_arrival(point),
                        .follows = index > 0,
                        .goes_back = random_.one_in(2)},
                       is_plain ? Hold::Release{.absence = kPlainAbsence,
                                                .absence_while_others_block = kPlainAbsence,
                                                .turn = 1}
                                : draw_release()});
    }
    return holds;
  }

  /// Each thread stays out until the next is held, which mostly is at its first arrival.
  std::vector<Hold> draw_in_order(std::uint32_t count) {
    std::vector<Hold> holds;
    for (const HoldPoint point : points_.first(count)) {
      const bool is_first = holds.empty();
      const bool stays_out = holds.size() + 1 < count && !random_.one_in(4);
      holds.push_back({{.at = point.at,
                        .arrivals_to_skip = is_first || random_.one_in(2) ? draw_arrival(point) : 0,
                        .follows = !is_first,
                        .goes_back = random_.one_in(2)},
                       stays_out ? Hold::Release() : draw_release()});
    }
    return holds;
  }

  /// In half of the runs some holds come at any step, which lets other threads get to the points.
  std::vector<Hold> draw_scattered(std::uint32_t count) {
    std::vector<HoldPoint> points(points_.begin(), points_.end());
    if (random_.one_in(2)) points.push_back({LocationId::none, span_});
    const auto times = static_cast<std::uint32_t>(std::max<std::size_t>(count / points.size(), 1));
    std::vector<Hold> holds;
    holds.reserve(points.size());
    for (const HoldPoint point : points) {
      const std::uint32_t period =
          1 +
          draw_up_to(point.at == LocationId::none ? point.arrivals : 2 * point.arrivals / times);
      holds.push_back({{.at = point.at,
                        .arrivals_to_skip = random_.below(period),
                        .times = times,
                        .period = period,
                        .takes_several = true},
                       draw_release()});
    }
    return holds;
  }

 private:
  /// Small numbers are as likely as large ones.
  std::uint32_t draw_up_to(std::uint32_t most) {
    return random_.below(std::min(most, 1U << random_.below(std::bit_width(most | 1))) + 1);
  }

  Hold::Release draw_release() {
    const std::uint64_t absence = random_.one_in(3) ? 0 : draw_up_to(span_);
    return {.absence = absence,
            .absence_while_others_block = random_.one_in(3) ? absence : kLongestAbsence,
            .turn = random_.one_in(4) ? 0U : 1U};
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
    return random_.one_in(4) ? random_.below(arrivals + 1) : draw_up_to(arrivals);
  }

  std::span<const HoldPoint> points_;
  std::uint32_t span_;
  Random& random_;
};

/// Follows the default schedule, but may take the threads out of turn at the start and after a
/// hold.
class ShufflingScheduler final : public Scheduler {
 public:
  ShufflingScheduler(const Schedule& schedule, const strategy::Hold& hold)
      : ShufflingScheduler(schedule, schedule.variant == 0) {
    HoldDrawer drawer(hold.points, hold.span, random_);
    terms.holds = hold.is_in_order ? drawer.draw_in_order(hold.count)
                                   : drawer.draw_chain(hold.count, is_plain_);
    if (hold.tail == 0 || hold.count == 0) return;
    terms.tail = hold.tail;
    terms.last_start = 2 * std::uint64_t{hold.tail} + kLongestPrefix;
  }

  ShufflingScheduler(const Schedule& schedule, const strategy::Scattered& scattered)
      : ShufflingScheduler(schedule, false) {
    terms.holds =
        HoldDrawer(scattered.points, scattered.span, random_).draw_scattered(scattered.count);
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
    if (choice.kind == OpenChoice::Kind::weak) return weak_.draw(choice);
    return is_plain_ ? 0 : draw_option(choice, random_, kSpuriousOdds);
  }

 private:
  ShufflingScheduler(const Schedule& schedule, bool is_plain)
      : random_(schedule.seed),
        weak_(schedule),
        is_plain_(is_plain),
        shuffles_left_(!is_plain_ && random_.one_in(2) ? kShuffledSwitches : 0) {}

  Random random_;
  WeakSampler weak_;
  bool is_plain_;
  std::uint32_t shuffles_left_;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(const strategy::Hold& hold, const Plan& plan) {
  return std::make_unique<ShufflingScheduler>(plan.schedule, hold);
}

std::unique_ptr<Scheduler> make_scheduler(const strategy::Scattered& scattered, const Plan& plan) {
  return std::make_unique<ShufflingScheduler>(plan.schedule, scattered);
}

}  // namespace stressmin
