#pragma once

#include <string>
#include <vector>

#include "trace/trace.hpp"

namespace stressmin {

/// Finds a program as a shell would, or else in the current directory, and checks that stressmin
/// can control it. Throws an Error that says why not.
Program find_program(const std::string& name, std::vector<std::string> arguments, Watch watch = {});

/// Returns the words that start it.
std::vector<std::string> command_of(const Program& program);

}  // namespace stressmin
