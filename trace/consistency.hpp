#pragma once

#include "trace/run.hpp"

namespace stressmin {

/// Returns whether every index in the run points into its table. Runs come from files and from the
/// memory of a crashed test, so nothing else may be assumed until this holds.
bool is_consistent(const Run& run);

}  // namespace stressmin
