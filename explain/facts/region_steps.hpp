#pragma once

#include "explain/facts/facts.hpp"

namespace stressmin {

/// The orderings that an atomic region may stand for.
struct RegionSteps {
  struct Violation {
    CriticalOrdering ordering;
    std::uint32_t width = 0;  // in the thread's own steps
  };

  std::vector<Violation> violations;  // the narrowest first
  /// This is the order of the last step and the one that it comes too late for, if the edges are
  /// known and there are such steps.
  std::optional<CriticalOrdering> order;
};

RegionSteps steps_of(const IndexedRun& failing, const AtomicRegion& region);

}  // namespace stressmin
