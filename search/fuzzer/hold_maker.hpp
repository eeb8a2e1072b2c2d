#pragma once

#include "replay/plan/hold.hpp"
#include "search/fuzzer/rota.hpp"
#include "search/search_state.hpp"

namespace stressmin {

/// Draws holds that bring about the orderings that a search knows of. The rarer their places, the
/// more turns they get.
class HoldMaker {
 public:
  HoldMaker(const SearchState& state, Random& random) : state_(state), random_(random) {}

  /// Takes in the conflicts and suspicions that are new.
  void update();

  [[nodiscard]] std::size_t orderings() const { return orderings_.slots().size(); }
  /// Returns more for places that a run passes less often.
  [[nodiscard]] double rarity_of(Ordering ordering) const;

  /// Draws what the next holds have in common. Most bugs need several holds of one sort.
  void change_manner();

  /// Returns a hold for the ordering whose turn it is. There must be one.
  Hold next();
  Hold hold_for(Ordering ordering);
  Hold::Release release_at(LocationId until);

 private:
  struct Known {
    Ordering ordering;
    bool is_suspected = false;
    std::uint32_t passes = 0;  // of a run, at its first place
    double weight = 1;
    std::uint32_t uses = 0;
  };

  struct Manner {
    bool is_sparse = false;  // Only some of the arrivals at a place are held.
    // These are as in Hold::Release.
    bool ends_at_conflict = false;
    bool needs_same_object = false;
    bool is_undisturbed = false;
  };

  void weigh(Known& known) const;
  Hold hold_for(Ordering ordering, std::uint32_t passes);

  const SearchState& state_;
  Random& random_;
  Rota<Known> orderings_;
  Manner manner_;
  std::size_t conflicts_ = 0;
  std::size_t suspicions_ = 0;
};

}  // namespace stressmin
