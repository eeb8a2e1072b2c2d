#pragma once

#include <vector>

#include "binary/rewriter/module_code.hpp"

namespace stressmin {

/// Returns the probes for a function's memory accesses, in the order of its instructions. Left out
/// is what can be told beforehand to touch only constants, or the thread's own stack.
std::vector<Probe> probes_for_memory(const ModuleCode::Function& function, const Module& module,
                                     std::uintptr_t end_of_constants);

}  // namespace stressmin
