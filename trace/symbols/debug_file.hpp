#pragma once

#include <optional>
#include <string>

#include "trace/symbols/elf_file.hpp"

namespace stressmin {

/// Returns the separate file that holds the debug information of the module at `path`. It looks
/// where gdb does, on this machine only, and takes no file of another build.
std::optional<ElfFile> find_debug_file(const ElfFile& module, const std::string& path);

}  // namespace stressmin
