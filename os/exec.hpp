#pragma once

#include <string>
#include <vector>

namespace stressmin {

/// Turns this process into the command, found as a shell would. Returns only if that fails.
void replace_process(const std::vector<std::string>& command);

}  // namespace stressmin
