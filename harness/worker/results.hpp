#pragma once

#include <span>

#include <stressmin/detail/shown.hpp>

#include "generate/transcript.hpp"

// What a method returned or threw, as an Entry holds it.

namespace stressmin {

void write_results(Entry& entry, std::span<const detail::Shown> values);

/// Of the exception in flight. Its type is the result, and its message is only shown.
void write_exception(Entry& entry);

/// Copies as much as fits.
void copy_text(std::string_view text, std::span<char> to);

}  // namespace stressmin
