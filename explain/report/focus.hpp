#pragma once

#include "explain/report/timeline.hpp"

namespace stressmin {

/// Reduces a timeline to the threads and the stretch of its marked rows, with one line for each
/// part that is left out. One without marks keeps its end.
void focus(const Run& run, Timeline& timeline, const Room& room);

/// Keeps at most so many rows, around the marked ones or else at the end.
void keep_at_most(const Run& run, Timeline& timeline, std::size_t most_rows);

}  // namespace stressmin
