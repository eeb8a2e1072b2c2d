#pragma once

#include <optional>
#include <string>

#include "os/sandbox/guard.hpp"
#include "os/sandbox/private_files.hpp"
#include "os/sandbox/state.hpp"

namespace stressmin {

/// The kernel's means that keep this process, and all that it starts, from what the user has not
/// allowed: namespaces if `state.has_namespaces` says so, and otherwise a guard.
class Isolation {
 public:
  /// The program is to work in `directory`. Throws an Error if the machine refuses, and may then
  /// leave the process good for nothing else.
  Isolation(const std::string& directory, SandboxState& state);

  /// Takes the last steps in the process that is about to become the program: into the private
  /// files, away from the real ones that it has open, and to its directory.
  void enter() const;

  /// Waits until the program needs something, or a signal comes, and then does what it needs.
  /// Signals are let in only while it waits.
  void serve();

 private:
  void enter_namespaces();

  std::string directory_;
  SandboxState& state_;
  std::optional<PrivateFiles> files_;
  std::optional<Guard> guard_;
};

}  // namespace stressmin
