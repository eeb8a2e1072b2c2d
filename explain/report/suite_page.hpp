#pragma once

#include <ostream>

#include "explain/report/suite_result.hpp"

namespace stressmin {

/// Writes the page that lists a suite's tests. The pages of the failures lie in the same directory.
void write_suite_page(std::ostream& out, const SuiteResult& suite);

}  // namespace stressmin
