#pragma once

#include <vector>

#include "explain/report/timeline.hpp"

namespace stressmin {

/// Adds a row for each function that the stacks of the rows have entered, inlined ones included.
/// With `folds`, a call is unfolded only down to a marked row, a switch or an ending, and any other
/// is one row.
std::vector<Row> with_calls_from_stacks(const Run& run, std::vector<Row> rows, bool folds,
                                        const Room& room);

}  // namespace stressmin
