#pragma once

#include <sys/types.h>

#include <vector>

namespace stressmin {

/// Returns the children of a process's first thread, with those that it has adopted and those that
/// have ended.
std::vector<pid_t> children_of(pid_t process);

/// Kills and reaps all descendants of this process, which has to be a subreaper.
void end_descendants();

/// Returns a wait status as a shell shows it: the exit status, or 128 plus a signal.
int shell_status(int wait_status);

/// Waits for a child to end, and returns its shell status.
int wait_for(pid_t child);

}  // namespace stressmin
