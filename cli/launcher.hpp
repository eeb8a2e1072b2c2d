#pragma once

#include "cli/options.hpp"

namespace stressmin {

/// Fits the options of `run -- PROGRAM` to the test runner that has started it. If the runner only
/// wants the program's list of cases, this process becomes the program.
void adapt_to_test_runner(Options& options);

}  // namespace stressmin
