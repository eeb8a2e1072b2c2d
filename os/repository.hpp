#pragma once

#include <filesystem>
#include <optional>

namespace stressmin {

/// Returns the path of a file from the top of its repository. That is the Git repository of the
/// working directory, or else the file's own, or else the working directory. Returns nothing if the
/// file lies in none of those.
std::optional<std::filesystem::path> path_in_repository(const std::filesystem::path& file);

}  // namespace stressmin
