#include "search/fuzzer/mutations.hpp"

#include "search/constants.hpp"

namespace stressmin {

void ListMutator::mutate(std::vector<Deviation>& list, const feedback::Reached& reached) {
  if (list.size() >= std::size_t{2} * fuzzing::kHoldsOfAList) apply(Mutation::drop, list, reached);
  while (!apply(static_cast<Mutation>(random_.below(static_cast<std::uint32_t>(Mutation::count))),
                list, reached)) {
  }
}

bool ListMutator::apply(Mutation mutation, std::vector<Deviation>& list,
                        const feedback::Reached& reached) {
  const LocationId place = reached.behaviour.place;
  const LocationId rival = reached.behaviour.rival;
  switch (mutation) {
    case Mutation::hold_elsewhere:
    case Mutation::hold_on_the_way: {
      if (holds_.orderings() == 0) return false;
      Hold hold = holds_.next();
      if (mutation == Mutation::hold_on_the_way) {
        hold.start.from_step = step_before(reached.step);
        hold.start.arrivals_to_skip = 0;
      }
      list.emplace_back(hold);
      return true;
    }
    case Mutation::hold_here: {
      if (place == LocationId::none) return false;
      const bool is_reversed = rival != LocationId::none && random_.one_in(2);
      list.emplace_back(
          holds_.hold_for(is_reversed ? Ordering{rival, place} : Ordering{place, rival}));
      return true;
    }
    case Mutation::hold_before: {
      // Before the last switch, it is another thread that is stopped short.
      const std::uint32_t step = random_.one_in(2) ? reached.step : reached.last_switch;
      list.emplace_back(Hold{{.arrivals_to_skip = step_before(step, fuzzing::kLongestDelay)},
                             holds_.release_at(place)});
      return true;
    }
    case Mutation::hold_after:
      list.emplace_back(
          Hold{{.arrivals_to_skip = reached.step + random_.of_any_size(fuzzing::kNearby)},
               holds_.release_at(rival)});
      return true;
    case Mutation::redraw: {
      const std::uint32_t kind =
          random_.below(static_cast<std::uint32_t>(OpenChoice::Kind::weak) + 1);
      if ((open_choices_ >> kind & 1U) == 0) return false;
      list.emplace_back(Redraw{static_cast<OpenChoice::Kind>(kind), step_before(reached.step),
                               1 + random_.of_any_size(fuzzing::kNearby),
                               random_.below(UINT32_MAX)});
      return true;
    }
    case Mutation::drop:
      if (list.empty()) return false;
      list.erase(list.begin() + random_.below(static_cast<std::uint32_t>(list.size())));
      return true;
    case Mutation::count: break;
  }
  return false;
}

}  // namespace stressmin
