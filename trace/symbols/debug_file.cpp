#include "trace/symbols/debug_file.hpp"

#include <elfutils/libdwelf.h>

#include <filesystem>
#include <vector>

namespace stressmin {

std::optional<ElfFile> find_debug_file(const ElfFile& module, const std::string& path) {
  if (!module.valid()) return std::nullopt;
  const std::filesystem::path root = "/usr/lib/debug";
  const std::string id = module.build_id();
  std::vector<std::filesystem::path> candidates;
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(module.handle(), &checksum)) {
    std::error_code ignored;
    const std::filesystem::path folder = std::filesystem::canonical(path, ignored).parent_path();
    candidates = {folder / link, folder / ".debug" / link, root / folder.relative_path() / link};
  }
  if (!id.empty())
    candidates.push_back(root / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
  for (const std::filesystem::path& candidate : candidates) {
    std::error_code ignored;
    ElfFile file(candidate);
    if (file.valid() && file.build_id() == id &&
        !std::filesystem::equivalent(candidate, path, ignored))
      return file;
  }
  return std::nullopt;
}

}  // namespace stressmin
