#include "symbols/die.hpp"

#include <dwarf.h>

#include <algorithm>
#include <functional>

namespace stressmin {
namespace {

constexpr int kDeepestMember = 32;  // ends the descent in DWARF whose types contain themselves

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr ||
      dwarf_peel_type(&type, &type) < 0) {
    return std::nullopt;
  }
  return type;
}

std::uint64_t size_of(std::optional<Dwarf_Die> type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(&*type, &size) == 0 ? size : 0;
}

/// Appends one "[i]" for each dimension.
std::optional<Dwarf_Die> enter_array(Dwarf_Die array, std::uint64_t& offset, std::string& path) {
  const std::optional<Dwarf_Die> element = type_of(array);
  std::uint64_t stride = size_of(array);
  for (const Dwarf_Die dimension : children_of(array)) {
    const std::uint64_t count =
        number_of(dimension, DW_AT_count)
            .value_or(number_of(dimension, DW_AT_upper_bound).value_or(0) + 1);
    if (count == 0 || stride < count) return std::nullopt;
    stride /= count;
    path.append("[").append(std::to_string(offset / stride)).append("]");
    offset %= stride;
  }
  return element;
}

/// Appends ".member", except for what the standard library only wraps: the reader wants to see
/// `count`, not `count._M_i`, and `items.finish`, not `items._M_impl._M_finish`.
std::optional<Dwarf_Die> enter_struct(Dwarf_Die type, std::uint64_t& offset, std::string& path) {
  std::vector<Dwarf_Die> members = children_of(type);
  std::erase_if(members, [&](Dwarf_Die die) {
    const int tag = dwarf_tag(&die);
    return (tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
           dwarf_hasattr(&die, DW_AT_declaration) != 0;
  });
  const auto is_base = [](Dwarf_Die die) { return dwarf_tag(&die) == DW_TAG_inheritance; };
  // An empty base shares its byte with the first member, so members come first.
  const auto fields =
      std::stable_partition(members.begin(), members.end(), std::not_fn(is_base)) - members.begin();
  for (const Dwarf_Die member : members) {
    const std::optional<std::uint64_t> start = number_of(member, DW_AT_data_member_location);
    if (!start && dwarf_tag(&type) != DW_TAG_union_type) continue;
    if (offset - start.value_or(0) >= size_of(type_of(member))) continue;
    std::string name = name_of(member);
    if (name.starts_with("__")) return std::nullopt;
    if (name.starts_with("_M_")) name = fields > 1 ? name.substr(3) : "";
    if (!name.empty()) path.append(".").append(name);
    offset -= start.value_or(0);
    return type_of(member);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Dwarf_Die> children_of(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&die, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::string name_of(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

std::optional<std::uint64_t> number_of(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&die, attribute, &found), &number) != 0) return std::nullopt;
  return number;
}

std::optional<Dwarf_Op> simple_location(Dwarf_Die die, unsigned attribute, std::uint64_t pc) {
  Dwarf_Attribute found;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(&die, attribute, &found) == nullptr ||
      dwarf_getlocation_addr(&found, pc, &operations, &count, 1) != 1 || count != 1) {
    return std::nullopt;
  }
  Dwarf_Op operation = *operations;
  Dwarf_Attribute address;
  if (operation.atom == DW_OP_addrx && dwarf_getlocation_attr(&found, operations, &address) == 0 &&
      dwarf_formaddr(&address, &operation.number) == 0) {
    operation.atom = DW_OP_addr;
  }
  return operation;
}

std::optional<std::string> path_into(Dwarf_Die variable, std::uint64_t offset) {
  std::optional<Dwarf_Die> type = type_of(variable);
  std::string path = name_of(variable);
  if (path.empty() || offset >= size_of(type)) return std::nullopt;
  for (int depth = 0; type && depth < kDeepestMember; ++depth) {
    switch (dwarf_tag(&*type)) {
      case DW_TAG_array_type: type = enter_array(*type, offset, path); break;
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type: type = enter_struct(*type, offset, path); break;
      default: type.reset();
    }
  }
  return offset == 0 ? path : path + '+' + std::to_string(offset);
}

}  // namespace stressmin
