#pragma once

#include <csignal>

#include "trace/watch.hpp"

namespace stressmin {

/// Loads those of the libraries that the program would load only later. Must come before the engine
/// is made. This and the next throw an Error that says what the user has to change.
void load_watched_libraries(const Watch& watch);

/// Rewrites this process's code, and says what will be seen of it.
Survey start_watching(const Watch& watch);

/// Whether some instructions are reached through SIGILL, which must then never be blocked.
bool has_traps();

void watch_return_to(std::uintptr_t address);

/// For a signal handler: if the signal came in a moved instruction, puts the context at its place.
void leave_trampoline(void* signal_context);

}  // namespace stressmin
