#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/symbols/elf_file.hpp"

namespace stressmin {

/// A stretch of code that the unwind table describes: a function, or the cold part of one.
/// Stripping keeps that table, because exceptions need it.
struct FunctionExtent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::vector<std::uint64_t> landing_pads;  // where an exception enters it
};

/// Returns the table sorted, with the addresses of the file.
std::vector<FunctionExtent> read_unwind_table(const ElfFile& file);

/// Returns the one that holds `address`, or null.
const FunctionExtent* function_at(std::span<const FunctionExtent> functions, std::uint64_t address);

}  // namespace stressmin
