#pragma once

#include <string>
#include <string_view>

// CTest has a dialect of regular expressions of its own, and changes what it reads before it
// matches.

namespace stressmin {

/// Returns the output as CTest sees it: a zero byte ends a line too, and each line ends with a bare
/// newline.
std::string as_ctest_reads(std::string_view output);

/// Returns whether CTest finds the pattern in text that it has read.
bool ctest_finds(std::string_view pattern, const std::string& text);

}  // namespace stressmin
