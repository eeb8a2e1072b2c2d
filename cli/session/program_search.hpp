#pragma once

#include <string>
#include <vector>

#include "cli/session/session.hpp"

namespace stressmin {

/// Searches each chosen test of the session's program, saves its failures, and returns a result for
/// each test that was searched. `name` is the program's path as the user gave it.
std::vector<TestResult> search_program(Session& session, const std::string& name);

}  // namespace stressmin
