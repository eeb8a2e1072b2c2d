// `hold`: takes pairs of locations that conflicted in earlier runs, and has a thread wait at one
// until another has passed the other. Every pair gets a turn before any gets a second. Those that a
// detector suspects have turns of their own as well.

#include <utility>

#include "search/planners/planner.hpp"

namespace stressmin {
namespace {

/// Deals the numbers below a growing bound in a random order, and starts over when all are out.
class Deck {
 public:
  std::size_t deal(std::size_t bound, Random& random) {
    if (cards_.empty() && added_ == bound) added_ = 0;
    while (added_ < bound) cards_.push_back(added_++);
    std::swap(cards_[random.below(static_cast<std::uint32_t>(cards_.size()))], cards_.back());
    const std::size_t card = cards_.back();
    cards_.pop_back();
    return card;
  }

 private:
  std::vector<std::size_t> cards_;
  std::size_t added_ = 0;
};

class HoldPlanner final : public Planner {
 public:
  using Planner::Planner;

  bool plan_run(RunRequest& request) override {
    const std::vector<ConflictPair>& conflict_pairs = state_.conflict_pairs();
    const std::vector<Ordering>& suspicions = state_.suspicions();
    if (conflict_pairs.empty()) return true;
    // Under PCT the others stand still until the hold, and a hold late in one thread needs that.
    if (random_.one_in(3)) request.sampled().sampler = Sampler::pct;
    std::vector<Ordering>& orderings = request.sampled().orderings;
    orderings.push_back(
        !suspicions.empty() && random_.one_in(3)
            ? suspicions[suspicion_deck_.deal(suspicions.size(), random_)]
            : conflict_pairs[pair_deck_.deal(conflict_pairs.size(), random_)].ordering);
    // Once each has had its turn alone, they are combined.
    if (++planned_ <= conflict_pairs.size()) return true;
    while (orderings.size() < kMostOrderings && random_.one_in(3)) {
      orderings.push_back(random_.any_of(conflict_pairs).ordering);
    }
    return true;
  }

 private:
  static constexpr std::size_t kMostOrderings = 3;

  Deck pair_deck_;
  Deck suspicion_deck_;
  std::uint64_t planned_ = 0;
};

}  // namespace

std::unique_ptr<Planner> make_hold_planner(const SearchState& state,
                                           const PlannerSettings& settings) {
  return std::make_unique<HoldPlanner>(state, settings);
}

}  // namespace stressmin
