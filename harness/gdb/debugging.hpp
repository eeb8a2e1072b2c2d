#pragma once

#include "harness/protocol/messages.hpp"

namespace stressmin {

/// Makes the request's run in this very process, with no watchdog, stopping where gdb asks.
[[noreturn]] void run_for_debugger(SharedChannel& channel);

}  // namespace stressmin
