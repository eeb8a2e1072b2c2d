#pragma once

#include <ostream>

#include "explain/report/suite_result.hpp"

namespace stressmin {

/// Writes JUnit's XML, with a `testsuite` for each program.
void write_junit(std::ostream& out, const SuiteResult& suite);

}  // namespace stressmin
