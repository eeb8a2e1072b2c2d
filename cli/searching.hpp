#pragma once

#include <vector>

#include "cli/session.hpp"

namespace stressmin {

/// `record`, `run`, and a test program started by itself: one verdict for each test searched.
std::vector<Verdict> search_program(const Options& options, Console& console);

}  // namespace stressmin
