#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Reading single DWARF entries.

namespace stressmin {

std::vector<Dwarf_Die> children_of(Dwarf_Die die);
std::string name_of(Dwarf_Die die);
std::optional<std::uint64_t> number_of(Dwarf_Die die, unsigned attribute);

/// Returns the entry's expression for `attribute` at `pc`, if that is a single operation.
std::optional<Dwarf_Op> simple_location(Dwarf_Die die, unsigned attribute, std::uint64_t pc);

/// Returns where a thread-local variable lies among those of its module.
std::optional<std::uint64_t> thread_local_offset(Dwarf_Die variable);

/// Returns the entry that a definition or an inlined copy stands for.
Dwarf_Die declaration_of(Dwarf_Die die);

}  // namespace stressmin
