#pragma once

#include "explain/report/step_text.hpp"

namespace stressmin {

/// Returns a clause such as "thread 2's write of x (a.c:3) comes before thread 1's read of x
/// (a.c:9)". It leaves out what the sentence of the mistake has just told.
std::string clause_for(const StepWriter& steps, const CriticalOrdering& ordering,
                       const std::optional<Mistake>& mistake);

/// Returns whether both ends of an atomic region lie in one call of the standard library.
bool is_inside_library(const CriticalOrdering& ordering);

}  // namespace stressmin
