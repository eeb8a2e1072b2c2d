#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Measuring and cutting text for a terminal. All but `printable` expect its result.

namespace stressmin {

/// Returns the text with control characters, direction overrides and invalid UTF-8 written as
/// escapes.
std::string printable(std::string_view text);

std::size_t width_of(std::string_view text);

/// Returns the text, with ".." in place of its middle if it is wider than `width`.
std::string shortened(std::string_view text, std::size_t width);

std::string padded(std::string text, std::size_t width);

/// Returns the text broken at spaces into lines of at most `width`, each ended by a newline.
std::string wrapped(std::string_view text, std::size_t width);

}  // namespace stressmin
