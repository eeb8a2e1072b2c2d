#pragma once

#include <vector>

#include "monitor/binary/rewriter/module_code.hpp"

namespace stressmin {

/// Returns the probes for a function's memory accesses, in the order of its instructions. Left out
/// is what can be told beforehand to touch only constants, or the thread's own stack.
std::vector<Probe> probes_for_memory(const ModuleCode::Function& function, const Module& module,
                                     std::uintptr_t end_of_constants);

/// Returns the probes for a function that may have the compiler's hooks: for what is marked, and
/// for the instructions that no hook can stand for.
std::vector<Probe> probes_beside_hooks(const ModuleCode::Function& function);

/// Returns whether it is a locked instruction or a `pause`, or reads the time or a random number.
bool synchronizes(const Instruction& instruction);

/// Returns whether a function with this instruction is watched without being asked for.
bool needs_probes(const Instruction& instruction);

bool is_mark(const Instruction& instruction, std::span<const std::uint8_t> mark);

}  // namespace stressmin
