#pragma once

#include <string>

namespace stressmin {

/// Returns a name such as "semop", or "number 500" for a call that the build did not know.
std::string system_call_name(long number);

}  // namespace stressmin
