#pragma once

#include "harness/ledger.hpp"

namespace stressmin {

/// Keeps the STRESS_TESTs that shared libraries have registered before the first run.
void remember_early_tests();

/// Forgets those that the previous run registered, and tells `main` what to do in the next.
void select_test(const Request& request);

/// False if a test or a `check` was selected and the run never came to it.
bool selected_test_ran();

}  // namespace stressmin
