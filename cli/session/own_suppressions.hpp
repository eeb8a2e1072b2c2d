#pragma once

#include "harness/protocol/messages.hpp"
#include "search/known/suppressions.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Returns the suppressions that ThreadSanitizer would take for the program: those of the file that
/// its options name, and those that it has built in.
Suppressions own_suppressions_of(const Program& program, const Handshake& handshake);

}  // namespace stressmin
