#pragma once

#include <string_view>
#include <vector>

#include "trace/run.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {

/// Returns the addresses, in this process, of the module's functions that a user means by `name`.
/// That is a symbol, with or without its parameters, or an offset as reports print it.
std::vector<std::uintptr_t> find_functions(std::string_view name, const Module& module,
                                           ElfFile& file, bool is_executable);

}  // namespace stressmin
