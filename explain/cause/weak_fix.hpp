#pragma once

#include <optional>
#include <vector>

#include "ddmin/test_case.hpp"
#include "replay/testbed/testbed.hpp"
#include "trace/cause.hpp"

namespace stressmin {

struct FixSearchOptions {
  std::uint64_t steps_of_whole_test = 0;  // at least
  std::uint64_t seed = 1;
};

struct WeakFix {
  std::vector<OrderChange> changes;
  std::uint64_t runs = 0;   // with those in place, in which the failure did not come
  bool is_checked = false;  // Without them, a far shorter search has met the failure.
};

/// Finds the weakest strengthening of orders, or the fence, after which a search of the reduced
/// test and of the whole one no longer meets the failure. The failing run must be annotated.
std::optional<WeakFix> find_weak_fix(const Testbed& testbed, const TestCase& test_case,
                                     const Limits& limits, const FixSearchOptions& options);

}  // namespace stressmin
