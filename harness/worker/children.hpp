#pragma once

#include "harness/protocol/messages.hpp"

// A run that has several processes. One of them is searched: it follows the plan, and is recorded.
// A child ends as it would without stressmin, and the first process then has the last word, for it
// may have expected the child to die.

namespace stressmin {

/// A server keeps its channel open under this number, where its descendants can find it.
inline constexpr int kPublishedChannel = 199;

/// Returns a descriptor for the channel of the nearest server among this process's ancestors, or
/// -1.
int find_channel_of_ancestor();

/// The first process calls this before each run.
void begin_processes(SharedChannel& channel, const Request& request);

/// Each process calls this with the outcome of its own part. A child ends here. The first process
/// ends those that are left, and returns the outcome of the whole run. It ends too if the run has
/// to be repeated, which the server then sees to.
void end_processes(SharedChannel& channel, Outcome& own);

}  // namespace stressmin
