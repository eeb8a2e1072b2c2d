#pragma once

#include "monitor/kernel/system_call.hpp"

// A *branch* is a fork of the worker that goes on with the run from its middle. It is of use only
// as long as it does nothing that the worker would see.

namespace stressmin::kernel {

/// Returns whether a fork of the process could go on with the run, and share nothing with it.
bool can_branch();

/// From now on `leave` is called before any system call that may have an effect outside the
/// process.
void watch_branch(void (*leave)());
void note_call_of_branch(const SystemCall& call);
[[nodiscard]] bool has_stayed_in_branch();

}  // namespace stressmin::kernel
