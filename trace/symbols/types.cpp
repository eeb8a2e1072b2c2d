#include "trace/symbols/types.hpp"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <functional>

#include "trace/symbols/die.hpp"

namespace stressmin {
namespace {

constexpr int kDeepestMember =
    32;  // This ends the descent in DWARF whose types contain themselves.

bool is_base(Dwarf_Die die) { return dwarf_tag(&die) == DW_TAG_inheritance; }

/// Returns the members and the bases, without those that are empty and so share a byte with
/// another.
std::vector<Dwarf_Die> parts_of(Type type, int depth = 0) {
  std::vector<Dwarf_Die> parts = children_of(type);
  std::erase_if(parts, [&](Dwarf_Die die) {
    if ((dwarf_tag(&die) != DW_TAG_member && !is_base(die)) ||
        dwarf_hasattr(&die, DW_AT_declaration) != 0)
      return true;
    const std::optional<Type> own = type_of(die);
    return own && is_record(*own) && size_of(own) == 1 && depth < kDeepestMember &&
           parts_of(*own, depth + 1).empty();
  });
  return parts;
}

std::uint64_t count_of(Dwarf_Die dimension) {
  return number_of(dimension, DW_AT_count)
      .value_or(number_of(dimension, DW_AT_upper_bound).value_or(0) + 1);
}

/// C has three spellings for an array of unknown length: `[]`, `[0]` and `[1]`.
bool is_flexible_array(std::optional<Type> type) {
  if (!type || dwarf_tag(&*type) != DW_TAG_array_type) return false;
  const std::vector<Dwarf_Die> dimensions = children_of(*type);
  return dimensions.size() == 1 && count_of(dimensions.front()) <= 1;
}

/// Appends one "[i]" for each dimension.
std::optional<Type> enter_array(Type array, std::uint64_t& offset, std::string& path) {
  const std::optional<Type> element = type_of(array);
  const std::vector<Dwarf_Die> dimensions = children_of(array);
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    std::uint64_t stride = size_of(element);
    for (std::size_t inner = i + 1; inner < dimensions.size(); ++inner)
      stride *= count_of(dimensions[inner]);
    if (stride == 0) return std::nullopt;
    path.append("[").append(std::to_string(offset / stride)).append("]");
    offset %= stride;
  }
  return element;
}

bool only_wraps_its_value(std::string_view type) {
  constexpr auto kWrappers =
      std::to_array<std::string_view>({"atomic", "array<", "optional<", "_"});
  return std::ranges::any_of(kWrappers,
                             [&](std::string_view each) { return type.starts_with(each); });
}

bool is_adaptor(std::string_view type) {
  return type.starts_with("queue<") || type.starts_with("stack<") ||
         type.starts_with("priority_queue<");
}

/// Appends ".member", except for what the standard library only wraps: the reader wants to see
/// `count`, not `count._M_i`.
std::optional<Type> enter_record(Type type, std::uint64_t& offset, Member& member) {
  const std::string type_name = name_of(type);
  if (type_name.starts_with("__aligned_membuf<") || type_name.starts_with("__aligned_buffer<")) {
    member.payload_offset = offset;
    member.container.reset();
    return member.payload = first_template_argument(type);
  }
  const std::vector<Dwarf_Die> parts = parts_of(type);
  const auto fields = std::ranges::count_if(parts, std::not_fn(is_base));
  for (const Dwarf_Die& part : parts) {
    const std::optional<std::uint64_t> start = number_of(part, DW_AT_data_member_location);
    if ((!start && dwarf_tag(&type) != DW_TAG_union_type) || offset < start.value_or(0)) continue;
    const std::optional<Type> own = type_of(part);
    const bool is_open_ended = &part == &parts.back() && is_flexible_array(own);
    // A member may lie in the padding at the end of a base.
    const auto holds_offset = [&](const Dwarf_Die& later) {
      return is_base(part) && &later > &part &&
             number_of(later, DW_AT_data_member_location).value_or(UINT64_MAX) <= offset;
    };
    if ((offset - start.value_or(0) >= size_of(own) && !is_open_ended) ||
        std::ranges::any_of(parts, holds_offset))
      continue;
    std::string name = name_of(part);
    if (name.starts_with("__")) return std::nullopt;
    const bool is_adapted = name == "c" && is_adaptor(type_name);
    const bool is_standard =
        is_adapted || name.starts_with("_M_") || (is_base(part) && own && is_internal(*own));
    if (is_standard && !member.container && !only_wraps_its_value(type_name))
      member.container = member.path.size();
    if (name.starts_with("_M_")) name = fields > 1 ? name.substr(3) : "";
    if (name.starts_with("_vptr")) name = "vptr";
    if (name == "_Coro_promise") name = "promise";
    if (!name.empty()) member.path.append(".").append(name);
    offset -= start.value_or(0);
    return own;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Type> type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Type type;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr ||
      dwarf_peel_type(&type, &type) != 0) {
    return std::nullopt;
  }
  return type;
}

std::uint64_t size_of(std::optional<Type> type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(&*type, &size) == 0 ? size : 0;
}

std::optional<Type> pointee_of(std::optional<Type> type) {
  if (!type) return std::nullopt;
  const int tag = dwarf_tag(&*type);
  const bool refers = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                      tag == DW_TAG_rvalue_reference_type;
  const std::optional<Type> pointee = refers ? type_of(*type) : std::nullopt;
  return size_of(pointee) == 0 ? std::nullopt : pointee;
}

std::optional<Type> first_template_argument(Dwarf_Die die) {
  for (Dwarf_Die child : children_of(die)) {
    if (dwarf_tag(&child) == DW_TAG_template_type_parameter) return type_of(child);
  }
  return std::nullopt;
}

bool is_record(Type type) {
  const int tag = dwarf_tag(&type);
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

bool is_internal(Type type) {
  const std::string name = name_of(type);
  return name.starts_with("__") || (name.starts_with('_') && name.find('<') != std::string::npos) ||
         name.ends_with("_node_base") || name.starts_with("_Rb_tree");
}

bool is_primitive(Type type) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"mutex", "recursive_mutex", "timed_mutex", "shared_mutex", "condition_variable"});
  // Those of glibc are unions without a name, which all have this member.
  return std::ranges::count(kNames, name_of(type)) > 0 ||
         (dwarf_tag(&type) == DW_TAG_union_type &&
          std::ranges::any_of(parts_of(type),
                              [](Dwarf_Die part) { return name_of(part) == "__align"; }));
}

std::string short_name_of(Type type) {
  constexpr std::size_t kLongestWithArguments = 16;
  const std::string name = name_of(type);
  // GCC and Clang name the frame of a coroutine after its mangled function.
  if (name.ends_with(".Frame") || name.ends_with("coro_frame_ty")) return "coroutine";
  return name.size() <= kLongestWithArguments ? name : name.substr(0, name.find('<'));
}

std::vector<Type> pointees_of_members(Type type) {
  constexpr std::uint64_t kMostBytesExamined = 1024;
  std::vector<Type> pointees;
  for (std::uint64_t offset = 0; offset < std::min(size_of(type), kMostBytesExamined);
       offset += sizeof(void*)) {
    const std::optional<Member> member = member_at(type, offset);
    if (member && member->pointee) pointees.push_back(*member->pointee);
  }
  return pointees;
}

std::optional<Member> member_at(Type type, std::uint64_t offset) {
  Member member;
  std::optional<std::size_t> whole;
  const bool is_part_of_container = is_internal(type);
  std::optional<Type> inner = type;
  for (int depth = 0; inner && depth < kDeepestMember; ++depth) {
    type = *inner;
    // An atomic is read and written whole, whatever members its value has.
    if (!whole && offset == 0 && name_of(type).starts_with("atomic<")) whole = member.path.size();
    if (dwarf_tag(&type) == DW_TAG_array_type) {
      if (offset >= size_of(type) && !is_flexible_array(type)) return std::nullopt;
      inner = enter_array(type, offset, member.path);
    } else {
      inner = is_record(type) ? enter_record(type, offset, member) : std::nullopt;
    }
  }
  member.size = size_of(type);
  if (offset >= member.size) return std::nullopt;
  member.begins_here = offset == 0;
  if (member.begins_here) {
    member.pointee = pointee_of(type);
  } else {
    member.path.append("+").append(std::to_string(offset));
  }
  if (member.container && (!is_part_of_container || member.payload))
    member.path.resize(*member.container);
  if (whole && *whole < member.path.size() && !member.container) member.path.resize(*whole);
  return member;
}

std::optional<Member> member_of_variable(Dwarf_Die variable, std::uint64_t offset) {
  const std::optional<Type> type = type_of(variable);
  const std::string name = name_of(variable);
  if (name.empty() || offset >= size_of(type)) return std::nullopt;
  std::optional<Member> member = member_at(*type, offset);
  if (!member) return std::nullopt;
  member->path.insert(0, name);
  if (member->container) *member->container += name.size();
  return member;
}

}  // namespace stressmin
