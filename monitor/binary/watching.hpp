#pragma once

#include "trace/watch.hpp"

namespace stressmin {

/// Rewrites this process's code, and says what will be seen of it. Throws an Error that says what
/// the user has to change.
ObservedCode start_watching(const Watch& watch);

/// Rewrites the libraries that are to be watched and have just been opened.
void catch_up_with_loader();

bool has_opened_unwatched_library();

/// Makes sure of a probe at this return address.
void watch_return_to(std::uintptr_t address);

}  // namespace stressmin
