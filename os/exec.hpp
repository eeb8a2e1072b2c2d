#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace stressmin {

/// Turns this process into the command, found as a shell would. Returns only if that fails.
void replace_process(const std::vector<std::string>& command);

/// Each change is NAME=VALUE, which sets a variable of this process, or NAME, which removes one.
void change_environment(const std::vector<std::string>& changes);

struct CommandResult {
  int status = 0;      // or 128 plus a signal, and 127 if it could not be started
  std::string output;  // with its standard error
};

/// Runs the command in this directory, with no input, and waits for it. SIGALRM ends it at the time
/// limit, if there is one.
CommandResult run_command(const std::vector<std::string>& command, const std::string& directory,
                          const std::vector<std::string>& environment = {},
                          std::chrono::seconds time_limit = {});

}  // namespace stressmin
