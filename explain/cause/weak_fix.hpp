#pragma once

#include "ddmin/reduce.hpp"

namespace stressmin {

struct FixSearch {
  const Testbed& testbed;
  const Plan& plan;    // It makes the failing run,
  const Run& failing;  // which is annotated.
  const Reduced::Context& context;
  std::uint64_t steps_of_whole_test = 0;  // at least
  std::uint64_t seed = 1;
};

/// Finds the weakest strengthening of orders, or the fence, after which a search of the reduced
/// test and of the whole one no longer meets the failure. Gives that to the cause, with its check.
void add_weak_fix(const FixSearch& search, Cause& cause);

}  // namespace stressmin
