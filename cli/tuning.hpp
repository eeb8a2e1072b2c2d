#pragma once

#include "cli/console.hpp"
#include "cli/options.hpp"

namespace stressmin {

/// `stressmin tune`: writes the best settings, and a trace for each distinct failure on the way.
Verdict tune_program(const Options& options, Console& console);

}  // namespace stressmin
