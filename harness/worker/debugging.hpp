#pragma once

#include "harness/ledger.hpp"

namespace stressmin {

/// Makes the request's run in this very process, with no watchdog, stopping where gdb asks.
[[noreturn]] void run_for_debugger(Ledger& ledger, void* (*start_program)(void*));

}  // namespace stressmin
