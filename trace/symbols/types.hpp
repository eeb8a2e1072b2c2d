#pragma once

// From a DWARF type and an offset to the member that lies there.

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stressmin {

using Type = Dwarf_Die;

/// Returns the type of an entry, without typedefs and qualifiers.
std::optional<Type> type_of(Dwarf_Die die);

/// Returns 0 for a type that is only declared.
std::uint64_t size_of(std::optional<Type> type);

/// Returns what a pointer or a reference refers to.
std::optional<Type> pointee_of(std::optional<Type> type);

std::optional<Type> first_template_argument(Dwarf_Die die);
bool is_record(Type type);

/// Returns whether the type is one that the standard library keeps to itself, such as a map's node.
bool is_internal(Type type);

/// Returns whether the type is a lock, a condition or a semaphore of the C or the C++ library.
bool is_primitive(Type type);

/// Returns text such as "Node" or "atomic<int>". Long template arguments are left out.
std::string short_name_of(Type type);

/// Returns what the type's own pointers refer to.
std::vector<Type> pointees_of_members(Type type);

/// The innermost part of an object that holds some byte.
struct Member {
  std::string path;  // ".accounts[1].amount", with "+2" if the byte is not its first
  bool begins_here = true;
  std::uint64_t size = 0;
  std::optional<Type> pointee;  // if it is a pointer

  /// How much of `path` names the standard container or smart pointer that it is part of, if any.
  /// Only inside a node or a control block does the path go further.
  std::optional<std::size_t> container;

  /// The value in a node or a control block of the standard library, if the byte is in that.
  std::optional<Type> payload;
  std::uint64_t payload_offset = 0;
};

/// An offset beyond the type is in the flexible array at its end, or else gives nothing.
std::optional<Member> member_at(Type type, std::uint64_t offset);

/// Does the same for a variable, and begins the path with its name.
std::optional<Member> member_of_variable(Dwarf_Die variable, std::uint64_t offset);

}  // namespace stressmin
