// Draws the holds that bring orderings about. How that is done varies from run to run: with a
// hundred writers, all must be held or one of them closes the atomic region, and in a loop it may
// be the tenth arrival that matters.

#include <algorithm>
#include <array>

#include "search/schedulers/schedulers.hpp"

namespace stressmin {
namespace {

/// How many of the arrivals at a location are held: one in so many.
constexpr auto kPeriods = std::to_array<std::uint32_t>({1, 1, 1, 1, 1, 2, 4, 16});

/// How often the second location must be passed. With the last, it is as often as the others can.
constexpr auto kPasses = std::to_array<std::uint32_t>({1, 1, 1, 1, 1, 2, UINT32_MAX, UINT32_MAX});

/// How long the thread that has passed goes on, and how long the one that was held then runs.
constexpr auto kLongestTurnsAfterAHold = std::to_array<std::uint32_t>({1, 1, 4, 16, 64, 1024});

Hold draw_hold(Ordering ordering, std::uint32_t arrivals, Random& random) {
  const std::uint32_t period = random.any_of(kPeriods);
  const auto draw_turn = [&] { return random.below(random.any_of(kLongestTurnsAfterAHold)); };
  return {{.at = ordering.at,
           .arrivals_to_skip = random.below(random.one_in(3) ? arrivals : period),
           .times = UINT32_MAX,
           .period = period,
           .takes_several = ordering.at != ordering.until && !random.one_in(3)},
          {.until = ordering.until,
           .passes = random.any_of(kPasses),
           .needs_same_object = random.one_in(2),
           .delay = draw_turn(),
           .turn = 1 + draw_turn()}};
}

}  // namespace

void add_holds_for_orderings(const Schedule& schedule, std::vector<Hold>& holds) {
  const auto& sampled = std::get<strategy::Sampled>(schedule.strategy);
  Random random(mix(schedule.seed, schedule.variant));
  for (const Ordering ordering : sampled.orderings) {
    const std::uint32_t arrivals = schedule.hints.steps_at(ordering.at);
    Hold& hold = holds.emplace_back(draw_hold(ordering, arrivals, random));
    if (sampled.occurrence == Occurrence::any) continue;
    hold.start.period = hold.release.passes = 1;
    hold.start.arrivals_to_skip =
        sampled.occurrence == Occurrence::last ? std::max(arrivals, 2U) - 2 : 0;
    if (sampled.occurrence == Occurrence::first) hold.start.times = 1;
  }
}

}  // namespace stressmin
