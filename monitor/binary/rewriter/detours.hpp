#pragma once

#include "monitor/binary/rewriter/module_code.hpp"
#include "monitor/binary/rewriter/patcher.hpp"

namespace stressmin {

/// Returns false for a function that cannot be moved, or that has a second start.
bool can_be_patched(const Instruction& instruction, const ModuleCode& code);

/// Puts the probes into the function. They are sorted, and their instructions can be patched.
/// Returns how many of them take a trap.
std::uint64_t add_detours(Patcher& patcher, const ModuleCode& code,
                          const ModuleCode::Function& function, std::span<const Probe> probes);

}  // namespace stressmin
