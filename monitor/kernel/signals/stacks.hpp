#pragma once

#include <cstdint>

#include "monitor/engine/thread.hpp"

// The stacks that handlers run on. The real process has one alternate stack, which is the
// runtime's.

namespace stressmin::kernel {

/// Returns where the frames of a handler with SA_ONSTACK begin, or 0 if it stays on the stack that
/// holds `interrupted`.
std::uintptr_t enter_alternate_stack(Thread& self, std::uintptr_t interrupted);

}  // namespace stressmin::kernel
