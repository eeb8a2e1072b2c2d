#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "monitor/kernel/processes/table.hpp"
#include "monitor/kernel/system_call.hpp"

namespace stressmin::kernel {

/// What the harness does when a run spreads to another process.
struct ChildHooks {
  /// This is called in the child of a fork, and gives the engine its scheduler there.
  void (*on_fork)(std::uint32_t number) = nullptr;

  /// Returns the variables that the program at this path needs in order to join the run.
  std::vector<std::string> (*variables_for)(const std::string& path) = nullptr;
};

inline constinit ChildHooks child_hooks;

/// A program that a process of the run has started calls this before its own run. It returns in the
/// program's first turn, with its number, or at once with nothing if there is no run to join.
std::optional<std::uint32_t> join_run();

/// The main thread of such a program calls this first.
void take_over_inherited_state(Thread& main);

/// Where the kernel cannot trap, a child goes its own way.
pid_t fork_uncontrolled(pid_t (*fork)());

/// Notes that this process has started a second thread.
void note_second_thread();

}  // namespace stressmin::kernel
