#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "os/descriptor.hpp"
#include "os/sandbox/state.hpp"

namespace stressmin {

/// Holds a program and all that it starts, so that nothing they do leaves it.
///
/// A fork of this process, the *keeper*, sets up an Isolation and starts the program in it. It then
/// stays as the program's parent. It has the privileges that the program lacks, and so renews the
/// private files when it is asked to. It adopts all that the program leaves behind, and ends those
/// processes when the Sandbox is destroyed or its owner dies.
///
/// A run that touches no file never asks. Where a run meets something that overlayfs cannot do, the
/// keeper adds a stand-in (layer.hpp), and the server repeats the run unseen. Where there are no
/// namespaces, the keeper is a guard instead (guard.hpp), to which a seccomp filter hands each call
/// that could leave the run.
class Sandbox {
 public:
  /// Calls `become_program`, which must not return, in a new process and process group in
  /// `directory`. `state` lies in zeroed memory that is shared with that process. Throws an Error
  /// if the machine cannot hold the program to `access`.
  Sandbox(OutsideAccess access, const std::string& directory, SandboxState& state,
          const std::function<void()>& become_program);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox() { end(); }

  [[nodiscard]] pid_t program() const { return program_; }

  /// Waits until the program has ended, and returns its shell status.
  [[nodiscard]] int wait() const;

  /// Waits for at most so long, and returns whether the program has ended.
  [[nodiscard]] bool ends_within(std::chrono::milliseconds time) const;

  /// Returns why the machine allows no namespaces, once a sandbox has found that it does not.
  static const std::optional<std::string>& lack_of_namespaces();

 private:
  std::optional<std::string> start(const std::string& directory, SandboxState& state,
                                   const std::function<void()>& become_program);
  void end();

  pid_t keeper_ = 0;
  pid_t program_ = 0;
  Descriptor reports_;
};

}  // namespace stressmin
