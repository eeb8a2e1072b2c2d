#include "os/repository.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

/// In a work tree or a submodule, `.git` is a file.
fs::path top_of_repository(fs::path directory) {
  for (std::error_code unreadable; !fs::exists(directory / ".git", unreadable);
       directory = directory.parent_path()) {
    if (!directory.has_relative_path()) return {};
  }
  return directory;
}

}  // namespace

std::optional<fs::path> path_in_repository(const fs::path& file) {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(fs::absolute(file), ignored);
  const fs::path here = fs::current_path();
  for (const fs::path& top :
       {top_of_repository(here), top_of_repository(real.parent_path()), here}) {
    fs::path relative = real.lexically_relative(top);
    if (!top.empty() && !relative.empty() && *relative.begin() != "..") return relative;
  }
  return std::nullopt;
}

}  // namespace stressmin
