#include "trace/symbols/heap_types.hpp"

#include <algorithm>
#include <unordered_set>

#include "trace/frames.hpp"
#include "trace/hash.hpp"
#include "trace/symbols/debug_info.hpp"
#include "trace/symbols/die.hpp"

namespace stressmin {
namespace {

bool is_on_heap(const Region* block) {
  return block != nullptr && block->kind == Region::Kind::heap;
}

/// Each compilation unit has its own entry for a type.
bool same_type(Type a, Type b) { return name_of(a) == name_of(b) && size_of(a) == size_of(b); }

/// Returns the code of a stack from its innermost frame to the first that has a line of the user's.
std::span<const CodeAddress> up_to_user(const CallStack& stack, const SourceLine& user) {
  const auto last = std::ranges::find(stack.frames, user.code.offset, &CodeAddress::offset);
  return {stack.frames.begin(), last == stack.frames.end() ? last : last + 1};
}

}  // namespace

HeapTypes::HeapTypes(const Run& run, Symbolizer& symbolizer) : run_(run), symbolizer_(symbolizer) {
  // A pointer may be seen before the memory that holds it has a type.
  constexpr int kMostRounds = 3;
  const auto follow_all = [&] {
    for (int round = 0; round < kMostRounds && follow_pointers();) ++round;
  };
  follow_all();
  if (use_scopes_of_accesses()) follow_all();
  if (!run.failure) return;
  RegionIndex regions(run);
  regions.advance_to(UINT32_MAX);
  for (const Waiter& waiter : run.failure->waiters) {
    if (const Region* block = regions.find(waiter.address).block; is_on_heap(block))
      block_of(*block);
  }
}

const HeapObject* HeapTypes::find(const Region& block, std::uint64_t offset,
                                  std::uint64_t size) const {
  const auto found = blocks_.find(&block);
  if (found == blocks_.end()) return nullptr;
  const auto& [objects, array, is_named] = found->second;
  if (auto after = objects.upper_bound(offset); after != objects.begin()) {
    constexpr std::uint64_t kLongestFlexibleArray = 256;
    const HeapObject& object = (--after)->second;
    if (offset - object.offset < object.size) return &object;
    const std::optional<Member> member = member_of(object, offset);
    if (member && member->begins_here && member->size == size &&
        offset - object.offset < object.size + kLongestFlexibleArray)
      return &object;
  }
  return array ? &*array : nullptr;
}

std::optional<Member> HeapTypes::member_of(const HeapObject& object, std::uint64_t offset) const {
  offset -= object.offset;
  if (!object.is_array) return member_in(object.type, offset);
  const std::uint64_t stride = size_of(object.type);
  std::optional<Member> member = member_in(object.type, offset % stride);
  if (!member) return std::nullopt;
  const std::string index = '[' + std::to_string(offset / stride) + ']';
  member->path.insert(0, index);
  if (member->container) *member->container += index.size();
  return member;
}

const std::optional<Member>& HeapTypes::member_in(Type type, std::uint64_t offset) const {
  const auto [known, is_new] = members_.try_emplace({type.addr, offset});
  if (is_new) known->second = member_at(type, offset);
  return known->second;
}

bool HeapTypes::has_flexible_end(Type type) const {
  return is_record(type) && member_in(type, size_of(type)).has_value();
}

/// Returns the whole block as one object of the type or as an array of them, if the sizes allow it.
std::optional<HeapObject> HeapTypes::filling(const Region& block, Type type,
                                             std::string variable) const {
  const std::uint64_t size = size_of(type);
  if (size == 0 || block.size < size) return std::nullopt;
  const bool is_flexible = has_flexible_end(type);
  if (block.size % size != 0 && !is_flexible) return std::nullopt;
  return HeapObject{type, 0, block.size, block.size > size && !is_flexible, std::move(variable)};
}

bool HeapTypes::is_polymorphic(Type type) const {
  const std::optional<Member>& first = member_in(type, 0);
  return first && first->path == ".vptr";
}

HeapTypes::Block& HeapTypes::block_of(const Region& region) {
  const auto [entry, is_new] = blocks_.try_emplace(&region);
  if (!is_new) return entry->second;
  const auto [known, is_new_site] = by_allocation_.try_emplace({region.call_stack, region.size});
  if (is_new_site) known->second = type_from_allocation(region);
  if (const std::optional<HeapObject>& object = known->second) {
    // An array of bytes may be an arena, with objects of any type in it.
    if (size_of(object->type) == 1 && object->is_array) {
      entry->second.array = object;
    } else {
      add_object(entry->second, *object);
    }
  }
  return entry->second;
}

std::optional<HeapObject> HeapTypes::type_from_allocation(const Region& region) {
  if (region.call_stack == kNone) return std::nullopt;
  const CallStack& stack = run_.call_stacks[region.call_stack];
  const SourceLine user =
      stack.source.empty() ? SourceLine() : without_allocators(stack.source).front();
  for (const CodeAddress code : up_to_user(stack, user)) {
    for (const DebugInfo::Pointer& pointer : symbolizer_.pointers_at(run_, code)) {
      const bool is_assigned = !pointer.variable.empty() && stack.library.empty() &&
                               code.offset == user.code.offset && pointer.line == user.line &&
                               pointer.function == user.function;
      if (!pointer.is_allocated && !is_assigned) continue;
      std::optional<HeapObject> object = filling(region, pointer.pointee, pointer.variable);
      // A pointer to a base says nothing of the class that was derived from it.
      if (!object || (is_assigned && object->is_array && is_polymorphic(object->type))) continue;
      return object;
    }
  }
  return std::nullopt;
}

/// Returns whether anything new was learned.
bool HeapTypes::follow_pointers() {
  RegionIndex regions(run_);
  std::unordered_set<std::uint64_t> seen;
  bool has_learned = false;
  std::uint32_t index = 0;
  for (const Event& event : run_.events) {
    regions.advance_to(index++);
    if (!has_object(event.kind)) continue;
    if (const Region* block = regions.find(event.address).block; is_on_heap(block))
      block_of(*block);
    if (!accesses_memory(event.kind) || event.size != sizeof(void*)) continue;
    const Region* target = regions.find(event.value).block;
    if (!is_on_heap(target)) continue;
    block_of(*target);
    if (seen.insert(mix(mix(event.address, event.value), target->since)).second)
      has_learned |= follow_pointer(event, regions);
  }
  return has_learned;
}

bool HeapTypes::follow_pointer(const Event& event, const RegionIndex& regions) {
  const RegionIndex::Found holder = regions.find(event.address);
  std::optional<Member> pointer;
  std::string variable;
  if (!is_on_heap(holder.block)) {
    pointer = symbolizer_.variable_at(run_, holder, event.address);
    if (pointer) variable = pointer->path.substr(0, pointer->container.value_or(std::string::npos));
  } else if (const std::uint64_t at = event.address - holder.block->address;
             const HeapObject* object = find(*holder.block, at, event.size)) {
    pointer = member_of(*object, at);
    if (pointer && is_internal(object->type) && !pointer->payload) {
      variable = object->variable;  // One node leads to another of its container.
    } else if (pointer && !object->is_array) {
      variable = short_name_of(pointer->payload.value_or(object->type)) +
                 pointer->path.substr(0, pointer->container.value_or(std::string::npos));
    }
  }
  if (!pointer) return false;

  const Region& region = *regions.find(event.value).block;
  Block& block = block_of(region);
  const std::uint64_t offset = event.value - region.address;
  if (!pointer->pointee) return name_primitive(block, variable);

  const Type type = *pointer->pointee;
  const std::uint64_t size = size_of(type);
  bool has_learned = false;
  // An object with a flexible end may as well be the first of many in an arena.
  const std::optional<HeapObject> whole =
      offset == 0 && !has_flexible_end(type) ? filling(region, type, "") : std::nullopt;
  const bool may_be_array = whole && whole->is_array && !is_polymorphic(type);
  if (may_be_array && block.objects.empty() && !block.array) {
    block.array = whole;
    has_learned = true;
  } else if (!may_be_array && !is_internal(type) && offset % alignof(int) == 0 &&
             (whole || (is_record(type) && size <= region.size - offset)) &&
             !(block.array && same_type(block.array->type, type))) {
    has_learned = add_object(block, {type, offset, whole && !whole->is_array ? region.size : size});
  }

  has_learned |= name_primitive(block, variable);
  // A single object of the user's is better known by its type, since many pointers may pass it on.
  HeapObject* known = block.objects.contains(0) ? &block.objects.at(0)
                      : block.array             ? &*block.array
                                                : nullptr;
  if (known != nullptr && known->variable.empty() && !variable.empty() &&
      (is_internal(known->type) ? pointer->container || is_internal(type)
                                : offset == 0 && (known->is_array || !is_record(known->type)))) {
    known->variable = variable;
    has_learned = true;
  }
  return has_learned;
}

/// A lock is known by the member or the global that points to it, and not by the local variable
/// that it was made in.
bool HeapTypes::name_primitive(Block& block, const std::string& variable) {
  const auto object = block.objects.find(0);
  if (object == block.objects.end() || !is_primitive(object->second.type) || variable.empty() ||
      (block.is_named && (object->second.variable.find('.') != std::string::npos ||
                          variable.find('.') == std::string::npos)))
    return false;
  object->second.variable = variable;
  return block.is_named = true;
}

bool HeapTypes::use_scopes_of_accesses() {
  RegionIndex regions(run_);
  std::set<std::uint64_t> pointers;
  for (const Event& event : run_.events) {
    if (accesses_memory(event.kind) && event.size == sizeof(void*)) pointers.insert(event.value);
  }
  std::unordered_set<std::uint64_t> tried;
  bool has_learned = false;
  std::uint32_t index = 0;
  for (const Event& event : run_.events) {
    regions.advance_to(index++);
    const Region* region = has_object(event.kind) ? regions.find(event.address).block : nullptr;
    if (!is_on_heap(region) || event.call_stack == kNone || event.kind == EventKind::free) continue;
    // The library's own blocks, such as the state of a thread, may have the size of a user's type.
    if (region->call_stack != kNone && !run_.call_stacks[region->call_stack].library.empty())
      continue;
    const std::uint64_t offset = event.address - region->address;
    Block& block = block_of(*region);
    if (!block.objects.empty() && block.objects.begin()->second.size == region->size) continue;
    const auto [known, is_new] = by_access_.try_emplace({event.call_stack, region->size});
    if (is_new) known->second = type_from_scopes(event, *region);
    if (!known->second) {
      if (find(*region, offset, event.size) == (block.array ? &*block.array : nullptr) &&
          (!block.array || size_of(block.array->type) == 1) &&
          tried.insert(mix(event.call_stack, event.address)).second)
        has_learned |= add_object_in_arena(event, *region, pointers);
      continue;
    }
    const std::optional<Member>& member = member_in(*known->second, offset);
    if (member && member->begins_here && (event.size == 0 || event.size == member->size))
      has_learned |= add_object(block, {*known->second, 0, region->size});
  }
  return has_learned;
}

std::optional<Type> HeapTypes::type_from_scopes(const Event& event, const Region& region) {
  const CallStack& stack = run_.call_stacks[event.call_stack];
  if (stack.source.empty()) return std::nullopt;
  std::optional<Type> found;
  for (const CodeAddress code : up_to_user(stack, stack.source.front())) {
    for (const DebugInfo::Pointer& pointer : symbolizer_.pointers_at(run_, code)) {
      if (pointer.variable.empty()) continue;
      // The access may be through one of the object's own pointers.
      std::vector<Type> types = pointees_of_members(pointer.pointee);
      types.push_back(pointer.pointee);
      for (const Type type : types) {
        if (size_of(type) != region.size || !is_record(type) || is_internal(type)) continue;
        if (found && !same_type(*found, type)) return std::nullopt;
        found = type;
      }
    }
  }
  return found;
}

/// An object in a larger block begins where some pointer of the run points. It has the one type
/// that the code has a pointer to, and that has such a member at that distance.
bool HeapTypes::add_object_in_arena(const Event& event, const Region& region,
                                    const std::set<std::uint64_t>& pointers) {
  const CallStack& stack = run_.call_stacks[event.call_stack];
  const auto after = pointers.upper_bound(event.address);
  if (stack.source.empty() || after == pointers.begin() || *std::prev(after) < region.address)
    return false;
  const std::uint64_t begin = *std::prev(after);
  std::optional<HeapObject> found;
  for (const CodeAddress code : up_to_user(stack, stack.source.front())) {
    for (const DebugInfo::Pointer& pointer : symbolizer_.pointers_at(run_, code)) {
      const Type type = pointer.pointee;
      const std::uint64_t size = size_of(type);
      if (pointer.variable.empty() || pointer.function != stack.source.front().function ||
          !is_record(type) || is_internal(type) || event.address - begin >= size ||
          begin + size > region.address + region.size)
        continue;
      const std::optional<Member>& member = member_in(type, event.address - begin);
      if (!member || !member->begins_here || (event.size != 0 && event.size != member->size))
        continue;
      if (found && !same_type(found->type, type)) return false;
      found = {type, begin - region.address, size, false,
               pointer.variable == "this" ? "" : pointer.variable};
    }
  }
  return found && add_object(block_of(region), *found);
}

/// An object takes the place of those inside it. Returns false if it overlaps another in any other
/// way.
bool HeapTypes::add_object(Block& block, const HeapObject& object) {
  const std::uint64_t end = object.offset + object.size;
  const auto first = block.objects.lower_bound(object.offset);
  const auto last = block.objects.lower_bound(end);
  const auto end_of = [](auto entry) { return entry->first + entry->second.size; };
  if (first != block.objects.begin() && end_of(std::prev(first)) > object.offset) return false;
  if (first != last && (end_of(std::prev(last)) > end || first->second.size == object.size))
    return false;
  block.objects.erase(first, last);
  block.objects.emplace(object.offset, object);
  return true;
}

}  // namespace stressmin
