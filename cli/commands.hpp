#pragma once

#include "cli/options.hpp"

namespace stressmin {

/// Returns the exit status, 0 or 1. Throws an Error for 2.
int execute(const Options& options);

}  // namespace stressmin
