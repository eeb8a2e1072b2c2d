#pragma once

#include <string>

#include "trace/cause.hpp"

namespace stressmin {

/// Returns a clause such as "can happen on x86".
std::string_view where_it_can_happen(MemoryModel model);

/// Returns the sentences that tell of the weak choices, of the stores that they have missed, and of
/// the fix.
std::string explain_weak_choices(const Run& run, const Cause& cause);

/// Says why there is no fix, or why it is not checked.
std::string_view remark_on_unchecked_fix(const Cause& cause);

}  // namespace stressmin
