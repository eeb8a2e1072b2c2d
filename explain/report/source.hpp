#pragma once

#include <string>
#include <string_view>
#include <vector>

// The little that reports read of the user's source.

namespace stressmin {

/// Returns nothing if the file is gone. A trace can name any file, and a report may be passed on,
/// so nothing but C and C++ source is read.
std::string read_source(const std::string& path);

/// Returns the lines of a source as a page shows them: without a byte order mark or the ends of the
/// lines, and with spaces for tabs.
std::vector<std::string> source_lines(std::string_view source);

/// A call of a function, as it is written but without comments.
struct WrittenCall {
  std::size_t begin = 0;  // of the name, with `stressmin::` if it has that
  std::size_t end = 0;
  std::vector<std::string> arguments;
};

std::string without_comments(std::string_view source);

/// Returns the calls of `name` in text without comments, except those inside each other.
std::vector<WrittenCall> find_calls(std::string_view text, std::string_view name);

std::string_view trimmed(std::string_view text);

}  // namespace stressmin
