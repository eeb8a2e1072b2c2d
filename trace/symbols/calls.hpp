#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/symbols/elf_file.hpp"

namespace stressmin {

/// A call instruction. One through a pointer has neither a target nor an import.
struct CallInstruction {
  std::uint64_t return_address = 0;
  std::uint64_t function = 0;  // where the code that it lies in begins
  std::uint64_t target = 0;    // in the same module
  std::uint32_t import = UINT32_MAX;
};

struct ModuleCalls {
  std::vector<std::string> imports;    // by the linker's names
  std::vector<CallInstruction> calls;  // sorted by their addresses
};

/// Decodes all functions that the unwind table knows.
ModuleCalls list_calls(const ElfFile& file);

}  // namespace stressmin
