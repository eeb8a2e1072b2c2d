#pragma once

#include <span>
#include <stressmin/detail/shown.hpp>

#include "search/generate/check/history.hpp"

// What a method returned or threw, as an HistoryCall holds it.

namespace stressmin {

void write_results(HistoryCall& entry, std::span<const detail::Shown> values);

/// Writes down the exception in flight. Its type is the result, and its message is only shown.
void write_exception(HistoryCall& entry);

/// Copies as much as fits.
void copy_text(std::string_view text, std::span<char> to);

}  // namespace stressmin
