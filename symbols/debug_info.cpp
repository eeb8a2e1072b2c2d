#include "symbols/debug_info.hpp"

#include <dwarf.h>

#include "symbols/die.hpp"

namespace stressmin {
namespace {

std::string absolute_path(Dwarf_Die unit, const char* file) {
  if (file == nullptr) return {};
  Dwarf_Attribute attribute;
  const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return *file == '/' || directory == nullptr ? file : std::string(directory) + '/' + file;
}

/// Returns the line from which an inlined function was called.
SourceLine call_site_of(Dwarf_Die unit, Dwarf_Die inlined) {
  Dwarf_Files* files = nullptr;
  const std::optional<std::uint64_t> file = number_of(inlined, DW_AT_call_file);
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return {.file = absolute_path(unit, dwarf_filesrc(files, *file, nullptr, nullptr)),
          .line = static_cast<std::uint32_t>(number_of(inlined, DW_AT_call_line).value_or(0))};
}

/// Returns what an x86-64 register held in a frame, for the two that locals are addressed from.
std::optional<std::uint64_t> register_in(const DebugInfo::Frame& frame, int number) {
  constexpr int kFramePointer = 6;
  constexpr int kStackPointer = 7;
  if (number == kFramePointer) return frame.high - 2 * sizeof(void*);
  if (number == kStackPointer) return frame.low;
  return std::nullopt;
}

std::optional<std::uint64_t> address_of(Dwarf_Die variable, Dwarf_Die function,
                                        const DebugInfo::Frame& frame) {
  const std::optional<Dwarf_Op> location = simple_location(variable, DW_AT_location, frame.pc);
  if (!location) return std::nullopt;
  std::optional<std::uint64_t> base;
  if (location->atom != DW_OP_fbreg) {
    base = register_in(frame, location->atom - DW_OP_breg0);
  } else if (const auto rule = simple_location(function, DW_AT_frame_base, frame.pc)) {
    base = rule->atom == DW_OP_call_frame_cfa ? frame.high
                                              : register_in(frame, rule->atom - DW_OP_reg0);
  }
  if (!base) return std::nullopt;
  return *base + location->number;
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file)
    : dwarf_(file.valid() ? dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr) : nullptr,
             dwarf_end) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_ &&
         dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    add_ranges(units_, die);
    unindexed_.emplace(dwarf_dieoffset(&die), die);
  }
}

std::vector<SourceLine> DebugInfo::lines_at(std::uint64_t pc) {
  std::optional<Dwarf_Die> unit = find(units_, pc);
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, pc) : nullptr;
  int number = 0;
  if (row == nullptr || dwarf_lineno(row, &number) != 0) return {};
  SourceLine line{.file = absolute_path(*unit, dwarf_linesrc(row, nullptr, nullptr)),
                  .line = static_cast<std::uint32_t>(number)};
  std::vector<Dwarf_Die> scopes = scopes_at(pc);
  std::vector<SourceLine> lines;
  for (; !scopes.empty(); scopes.pop_back()) {
    if (dwarf_tag(&scopes.back()) == DW_TAG_lexical_block) continue;
    line.function = name_of(scopes.back());
    lines.push_back(line);
    line = call_site_of(*unit, scopes.back());
  }
  if (lines.empty()) lines.push_back(line);
  return lines;
}

std::optional<std::string> DebugInfo::global_name(std::uint64_t variable, std::uint64_t address) {
  while (!variables_.contains(variable) && !unindexed_.empty()) index(unindexed_.begin()->second);
  const auto found = variables_.find(variable);
  if (found == variables_.end()) return std::nullopt;
  return path_into(found->second, address - variable);
}

std::optional<std::string> DebugInfo::local_name(const Frame& frame, std::uint64_t address) {
  const std::vector<Dwarf_Die> scopes = scopes_at(frame.pc);
  for (const Dwarf_Die scope : scopes) {
    for (Dwarf_Die child : children_of(scope)) {
      const int tag = dwarf_tag(&child);
      if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
      const std::optional<std::uint64_t> start = address_of(child, scopes.front(), frame);
      if (!start || address < *start) continue;
      if (std::optional<std::string> path = path_into(child, address - *start)) return path;
    }
  }
  return std::nullopt;
}

void DebugInfo::add_ranges(Spans& spans, Dwarf_Die die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &begin, &end)) > 0;) {
    // The linker leaves address 0 behind for the copies of an inline function that it drops.
    if (begin != 0 && begin < end) spans.emplace(begin, Span{end, die});
  }
}

std::optional<Dwarf_Die> DebugInfo::find(const Spans& spans, std::uint64_t address) {
  auto after = spans.upper_bound(address);
  if (after == spans.begin() || address >= (--after)->second.end) return std::nullopt;
  return after->second.die;
}

void DebugInfo::index(Dwarf_Die unit) {
  if (unindexed_.erase(dwarf_dieoffset(&unit)) != 0) index_children(unit);
}

void DebugInfo::index_children(Dwarf_Die parent) {
  for (Dwarf_Die child : children_of(parent)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(functions_, child);
    if (tag == DW_TAG_variable) {
      const std::optional<Dwarf_Op> location = simple_location(child, DW_AT_location, 0);
      if (location && location->atom == DW_OP_addr) variables_.emplace(location->number, child);
    }
    if (tag != DW_TAG_inlined_subroutine) index_children(child);
  }
}

std::vector<Dwarf_Die> DebugInfo::scopes_at(std::uint64_t pc) {
  if (const std::optional<Dwarf_Die> unit = find(units_, pc)) index(*unit);
  std::vector<Dwarf_Die> scopes;
  for (std::optional<Dwarf_Die> scope = find(functions_, pc); scope;) {
    scopes.push_back(*scope);
    scope.reset();
    for (Dwarf_Die child : children_of(scopes.back())) {
      const int tag = dwarf_tag(&child);
      if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
          dwarf_haspc(&child, pc) == 1) {
        scope = child;
      }
    }
  }
  return scopes;
}

}  // namespace stressmin
