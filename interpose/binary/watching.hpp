#pragma once

#include <csignal>

#include "trace/watch.hpp"

namespace stressmin {

/// Rewrites this process's code, and says what will be seen of it. Throws an Error that says what
/// the user has to change.
Survey start_watching(const Watch& watch);

/// Rewrites the libraries that are to be watched and have just been opened.
void catch_up_with_loader();

bool has_opened_unwatched_library();

/// Whether some instructions are reached through SIGILL, which must then never be blocked.
bool has_traps();

void watch_return_to(std::uintptr_t address);

/// For a signal handler: if the signal came in a moved instruction, puts the context at its place.
void leave_trampoline(void* signal_context);

}  // namespace stressmin
