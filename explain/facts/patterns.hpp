#pragma once

#include "explain/facts/indexed_run.hpp"

namespace stressmin {

/// Returns the steps as an ordering, with their pattern if they have a known one.
CriticalOrdering ordering_of(const IndexedRun& failing, std::vector<CriticalStep> steps);

/// Returns whether the step is the test's own look at the result that it has then found wrong.
bool restates_check(const IndexedRun& failing, const CriticalStep& step);

/// Returns whether a step of the order is that look, and its thread has met others before it. To
/// forbid the order then hides whatever has gone wrong in that meeting.
bool only_restates_check(const IndexedRun& failing, const CriticalOrdering& order);

/// Returns whether the object is one that the compiler or the library keeps, such as a vptr.
bool is_bookkeeping(const IndexedRun& indexed, std::uint32_t event);

/// Returns the innermost function, or nothing if it is not known.
std::string function_of(Frames frames);

/// Returns the function among `frames` that is closest to those of the `model`: the innermost of
/// the same class, or else of the same file. It is null if there is none.
const SourceLine* frame_beside(Frames frames, Frames model);

}  // namespace stressmin
