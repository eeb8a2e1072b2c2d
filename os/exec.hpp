#pragma once

#include <string>
#include <vector>

namespace stressmin {

/// Turns this process into the command, found as a shell would. Returns only if that fails.
void replace_process(const std::vector<std::string>& command);

struct CommandResult {
  int status = 0;      // or 128 plus a signal, and 127 if it could not be started
  std::string output;  // with its standard error
};

/// Runs the command in this directory, with no input, and waits for it.
CommandResult run_command(const std::vector<std::string>& command, const std::string& directory);

}  // namespace stressmin
