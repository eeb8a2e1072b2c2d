#pragma once

#include "trace/cause.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Returns whether every index in the run points into its table. Runs come from files and from the
/// memory of a crashed test, so nothing else may be assumed until this holds.
bool is_consistent(const Run& run);

/// Does the same for the cause of a failing run.
bool is_consistent(const Cause& cause, const Run& failing);

}  // namespace stressmin
