#pragma once

// What can be said of some steps from their events and their stacks alone.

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

bool is_inside(Frames frames, const std::string& function);

/// Returns the innermost function among `frames` of the same class as one of the `model`, or null.
const SourceLine* method_beside(Frames frames, Frames model);

/// Does the same, and failing that, looks for one in the same file.
const SourceLine* frame_beside(Frames frames, Frames model);

}  // namespace stressmin
