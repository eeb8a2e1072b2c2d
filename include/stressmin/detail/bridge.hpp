#pragma once

#include <stressmin/detail/attributes.hpp>

// The runtime's side of the GoogleTest bridge.

namespace stressmin::detail {

enum class CheckRole {
  drives,          // on real threads: have the command test this check in other processes
  runs,            // the user is recording the whole program
  runs_and_exits,  // the program was started again for this check
  skips,           // or for another
};

STRESSMIN_API CheckRole role_of_check(const char* name);
STRESSMIN_API void drive_check(const char* name, const char* filter,
                               void (*report)(bool passed, const char* text));

/// Ends a controlled run. Anywhere else it does nothing.
STRESSMIN_API void fail_expectation(const char* file, int line, const char* message);

}  // namespace stressmin::detail
