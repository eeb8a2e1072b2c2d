#pragma once

#include <optional>
#include <string_view>

#include "trace/failure.hpp"

// Applies the plan's PassRule to what the test prints, and to its exit status.

namespace stressmin::kernel {

/// Takes in what the test has written to its standard output or error. Ends the run if that is a
/// framework's report of a failed check.
void note_output(std::string_view text);

/// Returns the failure that the end of the first process with this status amounts to, if any.
std::optional<Failure> judge_exit(int status);

/// Returns the failure of a process that has to end with status 0.
Failure failure_by_status(int status);

}  // namespace stressmin::kernel
