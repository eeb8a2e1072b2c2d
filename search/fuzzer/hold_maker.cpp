#include "search/fuzzer/hold_maker.hpp"

#include <bit>
#include <cmath>

#include "search/constants.hpp"

namespace stressmin {

void HoldMaker::update() {
  const auto add = [&](Known known) {
    weigh(known);
    orderings_.add(known, random_);
  };
  for (; conflicts_ < state_.conflict_pairs().size(); ++conflicts_)
    add({state_.conflict_pairs()[conflicts_].ordering});
  for (; suspicions_ < state_.suspicions().size(); ++suspicions_)
    add({state_.suspicions()[suspicions_], true});
}

double HoldMaker::rarity_of(Ordering ordering) const {
  // Square roots are exact everywhere, so a seed stands for one search with any C library.
  const auto rarity = [&](LocationId place) {
    const double root = std::sqrt(1 + state_.passes_of(place));
    return 1 / (root * std::sqrt(root));
  };
  return rarity(ordering.at) +
         rarity(ordering.until == LocationId::none ? ordering.at : ordering.until);
}

void HoldMaker::weigh(Known& known) const {
  known.passes = static_cast<std::uint32_t>(state_.passes_of(known.ordering.at));
  known.weight =
      rarity_of(known.ordering) * (known.is_suspected ? fuzzing::kWeightOfASuspicion : 1);
}

void HoldMaker::change_manner() {
  manner_ = {.is_sparse = random_.one_in(2),
             .ends_at_conflict = random_.one_in(2),
             .needs_same_object = random_.one_in(2),
             .is_undisturbed = !random_.one_in(fuzzing::kOddsOfTheUnusual)};
}

Hold HoldMaker::next() {
  Hold hold;
  orderings_.take_turn(random_, [&](Known& known) {
    if (std::has_single_bit(known.uses)) weigh(known);
    hold = hold_for(known.ordering, known.passes);
  });
  return hold;
}

Hold HoldMaker::hold_for(Ordering ordering) {
  return hold_for(ordering, static_cast<std::uint32_t>(state_.passes_of(ordering.at)));
}

/// With a hundred writers, all must be held or one of them closes the atomic region. In a loop, it
/// may be the tenth arrival that matters.
Hold HoldMaker::hold_for(Ordering ordering, std::uint32_t passes) {
  const std::uint32_t period = 1 + (manner_.is_sparse ? random_.of_any_size(passes) : 0);
  return {{.at = ordering.at,
           .arrivals_to_skip = random_.below(period),
           .times = UINT32_MAX,
           .period = period,
           .takes_several = random_.one_in(2)},
          release_at(ordering.until)};
}

/// The thread that was held either runs far ahead, or takes a few steps and lets the other do so.
Hold::Release HoldMaker::release_at(LocationId until) {
  Hold::Release release{.until = manner_.ends_at_conflict ? LocationId::none : until,
                        .needs_same_object = manner_.needs_same_object,
                        .delay = random_.of_any_size(
                            random_.of_any_size(random_.of_any_size(fuzzing::kLongestDelay))),
                        .turn = fuzzing::kLongTurn,
                        .is_undisturbed = manner_.is_undisturbed,
                        .ends_at_conflict = manner_.ends_at_conflict,
                        .rank = static_cast<std::uint8_t>(random_.below(fuzzing::kRanks))};
  if (random_.one_in(fuzzing::kOddsOfTheUnusual))
    release.passes = random_.one_in(2) ? UINT32_MAX : 2 + random_.of_any_size(fuzzing::kNearby);
  if (random_.one_in(2)) {
    release.turn = 1 + random_.of_any_size(fuzzing::kShortTurn - 1);
    release.second_turn = random_.one_in(fuzzing::kOddsOfTheUnusual) ? 0 : fuzzing::kLongTurn;
  }
  return release;
}

}  // namespace stressmin
