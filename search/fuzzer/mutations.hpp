#pragma once

#include "search/fuzzer/corpus.hpp"
#include "search/fuzzer/hold_maker.hpp"

namespace stressmin {

/// Makes small changes to a list of deviations, most of them around the step at which its run has
/// shown something new.
class ListMutator {
 public:
  ListMutator(HoldMaker& holds, Random& random) : holds_(holds), random_(random) {}

  /// Runs have had these kinds of open choice, as in feedback::Reached.
  void note_open_choices(std::uint8_t kinds) { open_choices_ |= kinds; }

  void mutate(std::vector<Deviation>& list, const feedback::Reached& reached);

 private:
  enum class Mutation : std::uint8_t {
    hold_elsewhere,   // for the ordering whose turn it is
    hold_on_the_way,  // likewise, but only from shortly before the step
    hold_here,        // at one of the behaviour's places, until the other
    hold_before,      // whichever thread runs shortly before the step, until the behaviour's place
    hold_after,       // whichever runs shortly after it
    redraw,
    drop,
    count,
  };

  /// Returns false if it does not apply.
  bool apply(Mutation mutation, std::vector<Deviation>& list, const feedback::Reached& reached);
  std::uint32_t step_before(std::uint32_t step, std::uint32_t most = UINT32_MAX) {
    return step - random_.of_any_size(std::min(step, most));
  }

  HoldMaker& holds_;
  Random& random_;
  std::uint8_t open_choices_ = 0;
};

}  // namespace stressmin
