#pragma once

#include <string>
#include <vector>

#include "explain/report/room.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// Returns lines that say of the threads of a hang what each waits for, where, with which locks
/// held, and what came closest to letting it go on. Threads in the same plight share their lines.
std::vector<std::string> describe_waiters(const Run& run, const Room& room = {});

}  // namespace stressmin
