#pragma once

namespace stressmin {

/// Returns false if a test or a `check` was selected and the run never came to it.
bool selected_test_ran();

}  // namespace stressmin
