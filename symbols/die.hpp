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

/// Returns text such as "accounts[1].amount" for the byte at `offset` in a variable, if the
/// variable is that large.
std::optional<std::string> path_into(Dwarf_Die variable, std::uint64_t offset);

}  // namespace stressmin
