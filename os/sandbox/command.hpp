#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/environment.hpp"
#include "os/sandbox/sandbox.hpp"

namespace stressmin {

/// A command that runs natively, with no input.
struct NativeCommand {
  std::vector<std::string> words;
  std::string directory;
  EnvironmentChanges environment;
  OutsideAccess access;
  std::optional<std::chrono::milliseconds> time_limit;
};

struct CommandResult {
  int status = 0;      // or 128 plus a signal, and 127 if it could not be started
  std::string output;  // with its standard error
  std::shared_ptr<const void> descendants;  // What it has left running lives as long as this.
  bool is_out_of_time = false;              // It has been killed for that.
};

/// Runs the command in a sandbox, and waits for it.
CommandResult run_command(const NativeCommand& command);

}  // namespace stressmin
