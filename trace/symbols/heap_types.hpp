#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "trace/symbols/region_index.hpp"
#include "trace/symbols/symbolizer.hpp"
#include "trace/symbols/types.hpp"

namespace stressmin {

/// An object, or an array of them, in a heap block.
struct HeapObject {
  Type type;
  std::uint64_t offset = 0;  // in the block
  std::uint64_t size = 0;
  bool is_array = false;
  std::string variable;  // the pointer or the container through which the program knows it, if any
};

/// Works out the types of a run's heap blocks, which C and C++ do not record. It uses these
/// sources, the most certain first:
///
/// 1. The allocator of the standard library that has made the block.
/// 2. The pointer variable that is declared in the line of the allocation, if the sizes agree.
/// 3. A pointer to the block that the run has read from or written to memory of a known type.
/// 4. The one type of the block's size that the code at an access has a pointer to.
/// 5. In an arena, the one such type that fits behind a pointer which the run has seen.
class HeapTypes {
 public:
  /// The run's places must be resolved.
  HeapTypes(const Run& run, Symbolizer& symbolizer);

  /// Returns the object that holds the offset, or null. An access of `size` bytes may also be to
  /// the flexible array at the end of an object.
  [[nodiscard]] const HeapObject* find(const Region& block, std::uint64_t offset,
                                       std::uint64_t size) const;

  /// Returns the member at an offset into the block. Its path begins with an index in an array.
  [[nodiscard]] std::optional<Member> member_of(const HeapObject& object,
                                                std::uint64_t offset) const;

 private:
  struct Block {
    std::map<std::uint64_t, HeapObject> objects;  // by offset, without overlaps
    std::optional<HeapObject> array;              // a guess that holds where there is no object
    bool is_named = false;  // It is a primitive, and has its name from a pointer to it.
  };

  [[nodiscard]] const std::optional<Member>& member_in(Type type, std::uint64_t offset) const;
  [[nodiscard]] bool has_flexible_end(Type type) const;
  [[nodiscard]] bool is_polymorphic(Type type) const;
  [[nodiscard]] std::optional<HeapObject> filling(const Region& block, Type type,
                                                  std::string variable) const;
  Block& block_of(const Region& region);
  std::optional<HeapObject> type_from_allocation(const Region& region);
  bool follow_pointers();
  bool follow_pointer(const Event& event, const RegionIndex& regions);
  bool use_scopes_of_accesses();
  std::optional<Type> type_from_scopes(const Event& event, const Region& region);
  bool add_object_in_arena(const Event& event, const Region& region,
                           const std::set<std::uint64_t>& pointers);
  static bool name_primitive(Block& block, const std::string& variable);
  static bool add_object(Block& block, const HeapObject& object);

  const Run& run_;
  Symbolizer& symbolizer_;
  std::map<const Region*, Block> blocks_;
  std::map<std::pair<CallStackIndex, std::uint64_t>, std::optional<HeapObject>> by_allocation_;
  std::map<std::pair<CallStackIndex, std::uint64_t>, std::optional<Type>> by_access_;
  /// A run asks for the same few members again and again, and DWARF is slow to walk.
  mutable std::map<std::pair<const void*, std::uint64_t>, std::optional<Member>> members_;
};

}  // namespace stressmin
