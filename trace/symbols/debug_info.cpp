#include "trace/symbols/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>
#include <regex>
#include <utility>

#include "trace/frames.hpp"
#include "trace/symbols/die.hpp"

namespace stressmin {
namespace {

std::string absolute_path(Dwarf_Die unit, const char* file) {
  if (file == nullptr) return {};
  Dwarf_Attribute attribute;
  const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return *file == '/' || directory == nullptr ? file : std::string(directory) + '/' + file;
}

bool is_numbered_test_case(std::string_view name) {
  return name.find("C_A_T_C_H") != std::string_view::npos || name.starts_with("CATCH2_INTERNAL_") ||
         name.find("DOCTEST_ANON_") != std::string_view::npos;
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
  if (number == kFramePointer && frame.frame_pointer != 0) return frame.frame_pointer;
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

std::optional<Type> type_allocated_by(Dwarf_Die function, std::string_view name) {
  if (name == "std::make_unique") return first_template_argument(declaration_of(function));
  return name.ends_with("new_allocator::allocate") ? pointee_of(type_of(function)) : std::nullopt;
}

/// Returns the entry's type without qualifiers and typedefs, or nothing for `void`.
std::optional<Dwarf_Die> plain_type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  const bool has_type =
      dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) != nullptr &&
      dwarf_peel_type(&type, &type) == 0;
  return has_type ? std::optional(type) : std::nullopt;
}

bool has_tag(std::optional<Dwarf_Die> type, int tag) { return type && dwarf_tag(&*type) == tag; }

bool is_number_of_size(std::optional<Dwarf_Die> type, int bytes) {
  return has_tag(type, DW_TAG_base_type) && dwarf_bytesize(&*type) == bytes;
}

/// An allocator is given a size or a text, and returns memory that has no type yet. That of a
/// container is given nothing but a size, and may return any pointer.
bool has_signature_of_allocator(Dwarf_Die function) {
  const std::optional<Dwarf_Die> result = plain_type_of(function);
  if (!has_tag(result, DW_TAG_pointer_type)) return false;
  std::size_t parameters = 0;
  std::size_t sizes = 0;
  std::size_t texts = 0;
  for (Dwarf_Die child : children_of(declaration_of(function))) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter || dwarf_hasattr(&child, DW_AT_artificial))
      continue;
    const std::optional<Dwarf_Die> type = plain_type_of(child);
    ++parameters;
    sizes += is_number_of_size(type, sizeof(std::size_t));
    texts += has_tag(type, DW_TAG_pointer_type) && is_number_of_size(plain_type_of(*type), 1);
  }
  const std::optional<Dwarf_Die> pointee = plain_type_of(*result);
  if (!pointee) return sizes > 0;
  return is_number_of_size(pointee, 1) ? sizes + texts > 0 : sizes == 1 && parameters == 1;
}

bool refers(std::optional<Dwarf_Die> type) {
  return has_tag(type, DW_TAG_pointer_type) || has_tag(type, DW_TAG_reference_type) ||
         has_tag(type, DW_TAG_rvalue_reference_type);
}

/// Such a class only refers to its mutex, and has at most a flag besides.
bool is_holder_of_a_lock(Dwarf_Die type) {
  static const std::regex word("(^|[^bcBC])lock|Lock");
  const std::string name = name_of(type);
  if (!std::regex_search(name.substr(0, name.find('<')), word) ||
      std::cmp_greater(dwarf_bytesize(&type), 2 * sizeof(void*)))
    return false;
  return std::ranges::any_of(children_of(type), [](Dwarf_Die member) {
    const std::optional<Dwarf_Die> inner =
        dwarf_tag(&member) == DW_TAG_member ? plain_type_of(member) : std::nullopt;
    return inner && (refers(inner) || is_holder_of_a_lock(*inner));
  });
}

bool has_parameter_that_holds_a_lock(Dwarf_Die function) {
  return std::ranges::any_of(children_of(declaration_of(function)), [](Dwarf_Die child) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter || dwarf_hasattr(&child, DW_AT_artificial))
      return false;
    std::optional<Dwarf_Die> type = plain_type_of(child);
    if (type && refers(type)) type = plain_type_of(*type);
    return type && is_holder_of_a_lock(*type);
  });
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file)
    : dwarf_(file.valid() ? dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr) : nullptr,
             dwarf_end) {
  Dwarf_CU* unit = nullptr;
  std::uint8_t type = 0;
  Dwarf_Die die;
  Dwarf_Die split;
  while (dwarf_ && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &type, &die, &split) == 0) {
    add_ranges(units_, die);
    unindexed_.push_back(type == DW_UT_skeleton && split.addr != nullptr ? split : die);
    contents_.emplace(die.addr, unindexed_.back());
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
    line.function = qualified_name(scopes.back());
    line.is_allocator = has_signature_of_allocator(scopes.back());
    line.is_handed_a_lock = has_parameter_that_holds_a_lock(scopes.back());
    Dwarf_Attribute attribute;
    const char* linkage_name =
        dwarf_formstring(dwarf_attr_integrate(&scopes.back(), DW_AT_linkage_name, &attribute));
    line.linkage_name = linkage_name == nullptr ? "" : linkage_name;
    lines.push_back(line);
    line = call_site_of(*unit, scopes.back());
  }
  if (lines.empty()) lines.push_back(line);
  return lines;
}

std::optional<Member> DebugInfo::global_at(std::uint64_t variable, std::uint64_t address) {
  for (; !variables_.contains(variable) && !unindexed_.empty(); unindexed_.pop_back())
    index(unindexed_.back());
  const auto found = variables_.find(variable);
  if (found == variables_.end()) return std::nullopt;
  return member_of_variable(found->second, address - variable);
}

std::optional<Member> DebugInfo::thread_local_at(std::uint64_t offset) {
  for (;; unindexed_.pop_back()) {
    if (auto after = thread_locals_.upper_bound(offset); after != thread_locals_.begin()) {
      --after;
      if (std::optional<Member> member = member_of_variable(after->second, offset - after->first))
        return member;
    }
    if (unindexed_.empty()) return std::nullopt;
    index(unindexed_.back());
  }
}

std::optional<Member> DebugInfo::local_at(const Frame& frame, std::uint64_t address) {
  const std::vector<Dwarf_Die> scopes = scopes_at(frame.pc);
  for (const Dwarf_Die scope : scopes) {
    for (Dwarf_Die child : children_of(scope)) {
      const int tag = dwarf_tag(&child);
      if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
      const std::optional<std::uint64_t> start = address_of(child, scopes.front(), frame);
      if (!start || address < *start) continue;
      if (std::optional<Member> member = member_of_variable(child, address - *start)) return member;
    }
  }
  return std::nullopt;
}

const std::vector<DebugInfo::Pointer>& DebugInfo::pointers_at(std::uint64_t pc) {
  const auto [entry, is_new] = pointers_.try_emplace(pc);
  std::vector<Pointer>& pointers = entry->second;
  if (!is_new) return pointers;
  std::string function;
  for (Dwarf_Die scope : scopes_at(pc)) {
    if (dwarf_tag(&scope) != DW_TAG_lexical_block) {
      function = qualified_name(scope);
      if (const std::optional<Type> type = type_allocated_by(scope, function))
        pointers.push_back({.pointee = *type, .is_allocated = true});
    }
    for (Dwarf_Die child : children_of(scope)) {
      const int tag = dwarf_tag(&child);
      if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
      int line = 0;
      if (tag == DW_TAG_variable) dwarf_decl_line(&child, &line);
      const std::string name = name_of(child);
      if (const std::optional<Type> pointee = pointee_of(type_of(child)); pointee && !name.empty())
        pointers.push_back({*pointee, name, function, static_cast<std::uint32_t>(line)});
    }
  }
  std::ranges::reverse(pointers);
  return pointers;
}

std::string DebugInfo::qualified_name(Dwarf_Die die) {
  constexpr int kDeepestNesting = 8;
  std::string qualified;
  for (int depth = 0; depth < kDeepestNesting; ++depth) {
    die = declaration_of(die);
    std::string name = name_of(die);
    if (dwarf_tag(&die) == DW_TAG_namespace) {
      if (name == "std") return "std::" + qualified;
    } else if (is_numbered_test_case(name)) {
      // A case with a fixture is the only method of such a class.
      if (dwarf_tag(&die) != DW_TAG_subprogram)
        qualified.erase(0, std::min(qualified.size(), qualified.find("::<lambda>")));
      else if (!qualified.empty())
        qualified.insert(0, "::");
      return qualified.insert(0, kTestCase);
    } else if (name.empty() || name.starts_with("<lambda")) {
      if (qualified == "operator()") qualified = "<lambda>";
    } else if (!name.starts_with("operator()") || qualified.empty()) {
      const std::size_t operator_end =
          name.starts_with("operator") ? name.find_first_not_of("<=>", 8) : 0;
      name.resize(std::min(name.size(), name.find('<', operator_end)));
      qualified.insert(0, qualified.empty() ? name : name + "::");
    }
    if (Dwarf_Die unit; dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr) index(unit);
    const auto parent = parents_.find(die.addr);
    if (parent == parents_.end()) break;
    die = parent->second;
  }
  return qualified;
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
  if (indexed_.insert(unit.addr).second) index_children(unit, {}, functions_[unit.addr]);
}

/// `scope` is the function, class or namespace around the children, if its address is not null.
void DebugInfo::index_children(Dwarf_Die parent, Dwarf_Die scope, Spans& functions) {
  for (Dwarf_Die child : children_of(parent)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(functions, child);
    if (tag == DW_TAG_variable) {
      const std::optional<Dwarf_Op> location = simple_location(child, DW_AT_location, 0);
      if (location && location->atom == DW_OP_addr) variables_.emplace(location->number, child);
      if (const auto offset = location ? std::nullopt : thread_local_offset(child))
        thread_locals_.emplace(*offset, child);
    }
    const bool is_scope = tag == DW_TAG_subprogram || tag == DW_TAG_namespace || is_record(child);
    if (is_scope && scope.addr != nullptr) parents_.emplace(child.addr, scope);
    if (tag != DW_TAG_inlined_subroutine)
      index_children(child, is_scope ? child : scope, functions);
  }
}

std::vector<Dwarf_Die> DebugInfo::scopes_at(std::uint64_t pc) {
  const std::optional<Dwarf_Die> unit = find(units_, pc);
  if (!unit) return {};
  const Dwarf_Die contents = contents_.at(unit->addr);
  index(contents);
  std::vector<Dwarf_Die> scopes;
  for (std::optional<Dwarf_Die> scope = find(functions_.at(contents.addr), pc); scope;) {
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
