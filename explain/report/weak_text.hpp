#pragma once

#include <string>

#include "trace/cause.hpp"

namespace stressmin {

/// Returns a clause such as "can happen on x86".
std::string_view where_it_can_happen(MemoryModel model);

/// Returns the sentences that tell of each weak choice, and of the store that it has missed.
std::string explain_weak_choices(const Run& run, const Cause& cause);

/// Returns the lines about the fix and its check, or about the want of one.
std::string describe_fix(const Cause& cause);

}  // namespace stressmin
