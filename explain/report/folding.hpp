#pragma once

#include "explain/report/timeline.hpp"

namespace stressmin {

/// Three or more calls in a row by the same name become "99 × book".
std::vector<Row> fold_calls(std::vector<Row> rows);

/// One line of source often makes many accesses inside the standard library. More than a few of a
/// kind become one row.
std::vector<Row> fold_lines(const Run& run, std::vector<Row> rows);

}  // namespace stressmin
