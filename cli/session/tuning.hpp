#pragma once

#include <string>

#include "cli/session/session.hpp"

namespace stressmin {

/// Looks for the best noise settings of one test. It saves them, and a trace for each distinct
/// failure on the way. `name` is the program's path as the user gave it.
TestResult tune_program(Session& session, const std::string& name);

}  // namespace stressmin
