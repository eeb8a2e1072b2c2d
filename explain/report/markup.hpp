#pragma once

#include <ostream>
#include <string>
#include <string_view>

namespace stressmin {

/// Returns the text as it has to stand in HTML or XML, also inside double quotes. Only line breaks
/// are kept of its control characters.
std::string escaped(std::string_view text);

/// Writes the beginning of a page that has no script.
void write_page_head(std::ostream& out, std::string_view title);

}  // namespace stressmin
