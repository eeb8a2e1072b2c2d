#pragma once

#include <string>
#include <string_view>

namespace stressmin {

/// Reads at most `limit` bytes. Throws an Error that names the file and the cause.
std::string read_file(const std::string& path, std::size_t limit = std::string::npos);

/// Writes the file whole or not at all: an earlier file is replaced only by a complete one.
void write_file(const std::string& path, std::string_view bytes);

/// Removes a directory of our own with all that it holds, whatever permissions that has been given.
void remove_tree(const std::string& path);

/// Throws now what `write_file` would throw after a long search.
void check_writable(const std::string& path);

}  // namespace stressmin
