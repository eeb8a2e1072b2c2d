#pragma once

#include <string>

#include "monitor/kernel/system_call.hpp"

namespace stressmin::kernel {

/// Offers a checkpoint before the call, and forbids later ones unless the call leaves nothing
/// behind.
void note_call_of_set_up(const SystemCall& call, bool is_harmless);

/// Returns whether a later run can start after the call, as if it had made that itself.
bool is_repeatable(const SystemCall& call);

/// Returns what the set-up of a recorded run has printed so far.
std::string output_of_set_up();

}  // namespace stressmin::kernel
