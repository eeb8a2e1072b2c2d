#include "trace/symbols/die.hpp"

#include <dwarf.h>

namespace stressmin {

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

std::optional<std::uint64_t> thread_local_offset(Dwarf_Die variable) {
  Dwarf_Attribute found;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(&variable, DW_AT_location, &found) == nullptr ||
      dwarf_getlocation_addr(&found, 0, &operations, &count, 1) != 1 || count != 2 ||
      (operations[1].atom != DW_OP_form_tls_address &&
       operations[1].atom != DW_OP_GNU_push_tls_address))
    return std::nullopt;
  // Split DWARF has the offset in a table.
  Dwarf_Attribute entry;
  Dwarf_Word offset = operations->number;
  if (dwarf_getlocation_attr(&found, operations, &entry) == 0) dwarf_formudata(&entry, &offset);
  return offset;
}

Dwarf_Die declaration_of(Dwarf_Die die) {
  constexpr int kLongestChain = 8;
  Dwarf_Attribute link;
  for (int hops = 0;
       hops < kLongestChain && (dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                                dwarf_attr(&die, DW_AT_specification, &link) != nullptr);
       ++hops) {
    if (Dwarf_Die target; dwarf_formref_die(&link, &target) != nullptr) die = target;
  }
  return die;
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
  if ((operation.atom == DW_OP_addrx || operation.atom == DW_OP_GNU_addr_index) &&
      dwarf_getlocation_attr(&found, operations, &address) == 0 &&
      dwarf_formaddr(&address, &operation.number) == 0) {
    operation.atom = DW_OP_addr;
  }
  return operation;
}

}  // namespace stressmin
