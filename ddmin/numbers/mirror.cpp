#include "ddmin/numbers/mirror.hpp"

#include "os/error.hpp"
#include "os/sandbox/command.hpp"

namespace stressmin {

namespace fs = std::filesystem;

void Mirror::make_real(const fs::path& directory) const {
  if (directory.has_relative_path()) make_real(directory.parent_path());
  const fs::path mirror = path_of(directory);
  if (fs::is_symlink(mirror)) fs::remove(mirror);
  if (!fs::create_directories(mirror)) return;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, unreadable))
    fs::create_symlink(entry.path(), mirror / entry.path().filename());
}

void Mirror::remove(const fs::path& file) const {
  make_real(file.parent_path());
  fs::remove(path_of(file));
}

/// What is written must not go through a link.
void Mirror::replace(const fs::path& file, std::string_view text) const {
  remove(file);
  write_file(path_of(file), text);
}

std::string Mirror::patch_of(const fs::path& file, const std::string& name) const {
  // The tab ends a name that has spaces.
  const CommandResult result = run_command({{"diff", "-au", "--label", "a/" + name + '\t',
                                             "--label", "b/" + name + '\t', file, path_of(file)},
                                            folder(),
                                            {},
                                            kFullAccess});
  if (result.status > 1)
    throw Error("cannot make the patch: " + result.output.substr(0, result.output.find('\n')));
  return result.output;
}

}  // namespace stressmin
