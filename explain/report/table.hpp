#pragma once

#include <ostream>
#include <span>

#include "explain/report/text.hpp"
#include "explain/report/timeline.hpp"

namespace stressmin {

std::string painted(const std::string& text, Tone tone, const TextStyle& style);

/// Writes a column for each thread. Where that would not fit, it writes one column, with a heading
/// at each switch.
void write_table(std::ostream& out, const Run& run, std::span<const Row> rows,
                 const TextStyle& style);

}  // namespace stressmin
