// .eh_frame and the tables of landing pads, as the Linux Standard Base and the Itanium C++ ABI lay
// them out. libdw finds the entries, but does not decode the addresses in them.

#include "trace/symbols/unwind_table.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <map>

namespace stressmin {
namespace {

/// Reads zeroes past the end.
class Cursor {
 public:
  Cursor(std::span<const std::uint8_t> bytes, std::uint64_t address)
      : bytes_(bytes), address_(address) {}

  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] bool at_end() const { return bytes_.empty(); }

  std::uint8_t byte() {
    if (at_end()) return 0;
    const std::uint8_t first = bytes_.front();
    bytes_ = bytes_.subspan(1);
    ++address_;
    return first;
  }

  std::uint64_t number(std::uint8_t encoding) {
    const unsigned width = encoding & 7U;
    std::uint64_t value = 0;
    unsigned bits = 0;
    if (width == DW_EH_PE_uleb128) {
      for (std::uint8_t part = 0x80; part >= 0x80 && bits < 64; bits += 7) {
        part = byte();
        value |= std::uint64_t{part & 0x7fU} << bits;
      }
    } else {
      const unsigned all = width == DW_EH_PE_udata2 ? 16 : width == DW_EH_PE_udata4 ? 32 : 64;
      for (; bits < all; bits += 8) value |= std::uint64_t{byte()} << bits;
    }
    const bool is_negative =
        (encoding & DW_EH_PE_signed) != 0 && bits < 64 && value >> (bits - 1) != 0;
    return is_negative ? value | UINT64_MAX << bits : value;
  }

  std::uint64_t pointer(std::uint8_t encoding) {
    if (encoding == DW_EH_PE_omit) return 0;
    const std::uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address_ : 0;
    const std::uint64_t value = number(encoding);
    return value == 0 ? 0 : base + value;
  }

 private:
  std::span<const std::uint8_t> bytes_;
  std::uint64_t address_;
};

struct Encodings {
  std::uint8_t code = DW_EH_PE_absptr;
  std::uint8_t exception_table = DW_EH_PE_omit;
};

Encodings encodings_of(const Dwarf_CIE& common) {
  Encodings encodings;
  Cursor data({common.augmentation_data, common.augmentation_data_size}, 0);
  for (const char letter : std::string_view(common.augmentation)) {
    if (letter == 'R') encodings.code = data.byte();
    if (letter == 'L') encodings.exception_table = data.byte();
    if (letter == 'P') data.pointer(data.byte());
  }
  return encodings;
}

void add_landing_pads(FunctionExtent& function, Cursor table) {
  std::uint64_t base = table.pointer(table.byte());
  if (base == 0) base = function.begin;
  if (table.byte() != DW_EH_PE_omit) table.number(DW_EH_PE_uleb128);  // where the types are
  const std::uint8_t encoding = table.byte();
  const std::uint64_t size = table.number(DW_EH_PE_uleb128);
  for (const std::uint64_t end = table.address() + size;
       table.address() < end && !table.at_end();) {
    table.number(encoding);  // where the calls begin
    table.number(encoding);  // and their length
    if (const std::uint64_t pad = table.number(encoding); pad != 0)
      function.landing_pads.push_back(base + pad);
    table.number(DW_EH_PE_uleb128);  // the action
  }
}

}  // namespace

std::vector<FunctionExtent> read_unwind_table(const ElfFile& file) {
  const ElfFile::Section section = file.section(".eh_frame");
  if (section.bytes.empty()) return {};
  const auto* identification =
      reinterpret_cast<const unsigned char*>(elf_getident(file.handle(), nullptr));
  Elf_Data data{.d_buf = const_cast<std::uint8_t*>(section.bytes.data()),
                .d_size = section.bytes.size()};

  std::vector<FunctionExtent> functions;
  std::map<Dwarf_Off, Encodings> known;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0;
       dwarf_next_cfi(identification, &data, true, at, &next, &entry) == 0; at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      known[at] = encodings_of(entry.cie);
      continue;
    }
    const Encodings encodings = known[entry.fde.CIE_pointer];
    Cursor fields(
        {entry.fde.start, entry.fde.end},
        section.address + static_cast<std::uint64_t>(entry.fde.start - section.bytes.data()));
    FunctionExtent function{.begin = fields.pointer(encodings.code)};
    const std::uint64_t size = fields.number(encodings.code);
    if (size == 0 || size > file.bytes_at(function.begin).size()) continue;
    function.end = function.begin + size;
    fields.number(DW_EH_PE_uleb128);  // the length of what follows
    if (const std::uint64_t table = fields.pointer(encodings.exception_table); table != 0) {
      add_landing_pads(function, {file.bytes_at(table), table});
    }
    functions.push_back(std::move(function));
  }
  std::ranges::sort(functions, {}, &FunctionExtent::begin);
  return functions;
}

const FunctionExtent* function_at(std::span<const FunctionExtent> functions,
                                  std::uint64_t address) {
  const auto after = std::ranges::upper_bound(functions, address, {}, &FunctionExtent::begin);
  return after != functions.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

}  // namespace stressmin
