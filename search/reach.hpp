#pragma once

#include <cstdint>

namespace stressmin {

/// How far a search has got, together with those that it has gone on from.
struct Reach {
  std::uint64_t behaviours = 0;
  std::uint64_t places = 0;
  std::uint64_t pairs = 0;  // of places whose steps have conflicted
  std::uint64_t pairs_in_both_orders = 0;
  std::uint64_t earlier_runs = 0;          // of those other searches
  std::uint64_t runs_to_last_novelty = 0;  // of all, up to the last that has shown a new behaviour
};

}  // namespace stressmin
