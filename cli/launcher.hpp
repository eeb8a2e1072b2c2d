#pragma once

#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/session/session.hpp"

namespace stressmin {

/// Fits the options of `run -- PROGRAM` to the test runner that has started it. If the runner only
/// wants the program's list of cases, this process becomes the program.
void adapt_to_test_runner(Options& options);

/// After a search without a failure, prints the output of one run for the runner to judge. Returns
/// the exit status.
int pass_on_to_test_runner(Session& session, Console& console);

}  // namespace stressmin
