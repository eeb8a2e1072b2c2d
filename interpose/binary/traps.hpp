#pragma once

// Signals in rewritten code.

namespace stressmin {

class Rewriter;

/// Sends each of the rewriter's traps on to its trampoline.
void catch_traps(const Rewriter& rewriter);

/// Whether some instructions are reached through SIGILL, which must then never be blocked.
bool has_traps();

/// For a signal handler: if the signal came in a moved instruction, puts the context at its place.
void leave_trampoline(void* signal_context);

}  // namespace stressmin
