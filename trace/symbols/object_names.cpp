// Names for the addresses in a run. They are the user's own where the monitor library or the debug
// information has one. A heap object is named by its variable or its type, as in `account->balance`
// and `Node#2.next`. Anything else gets a short label, such as heap2+8, with a note of its origin.

#include <algorithm>
#include <map>
#include <unordered_map>

#include "trace/names.hpp"
#include "trace/symbols/annotation.hpp"
#include "trace/symbols/heap_types.hpp"

namespace stressmin {
namespace {

std::string with_offset(const std::string& name, std::uint64_t offset) {
  return offset == 0 ? name : name + '+' + std::to_string(offset);
}

/// Calls `visit(event, address, size)` for each address that a report may show, in the run's order.
void for_each_address(const Run& run, auto visit) {
  // A number below this is taken for a number, though a global might have it as its address.
  constexpr std::uint64_t kLowestPointer = 0x400000;
  std::uint32_t index = 0;
  for (const Event& event : run.events) {
    if (has_object(event.kind)) visit(index, event.address, event.size);
    if (accesses_memory(event.kind) && event.size == sizeof(void*) && event.value >= kLowestPointer)
      visit(index, event.value, 0);
    ++index;
  }
  if (run.failure) {
    for (const Waiter& waiter : run.failure->waiters) visit(index, waiter.address, 0);
  }
  if (run.is_whole()) return;
  for (const DetectorReport& report : run.detector_reports) {
    for (const DetectorReport::Access& access : report.accesses) visit(index, access.address, 0);
  }
}

/// Gives each heap object a name that no other has.
class HeapNames {
 public:
  struct Name {
    std::string member;
    std::string whole;  // the name of the object
    bool begins_object = false;
  };

  explicit HeapNames(const HeapTypes& types) : types_(types) {}

  /// Every object must be added before any is named.
  void add(const HeapObject& object) {
    if (numbers_.contains(&object)) return;
    numbers_[&object] = {++count_by_variable_[object.variable],
                         ++count_by_type_[type_name_of(object)]};
  }

  [[nodiscard]] std::optional<Name> name(const HeapObject& object, std::uint64_t offset) const {
    const std::optional<Member> member = types_.member_of(object, offset);
    if (!member) return std::nullopt;
    const Numbers numbers = numbers_.at(&object);
    const bool has_variable = !object.variable.empty() && !is_shared_object(object);
    const bool has_own_variable = has_variable && count_by_variable_.at(object.variable) == 1;
    const bool begins = offset == object.offset;
    if (has_variable && is_internal(object.type) && !object.is_array) {
      const std::string node = object.variable + "{node" +
                               (has_own_variable ? "" : '#' + std::to_string(numbers.by_variable)) +
                               '}';
      return Name{node + member->path, node, begins};
    }
    if (has_variable && object.is_array) {
      const std::string array =
          object.variable + (has_own_variable ? "" : '#' + std::to_string(numbers.by_variable));
      const std::uint64_t inner = (offset - object.offset) % size_of(object.type);
      return Name{array + member->path,
                  array + (begins ? "[]" : member->path.substr(0, member->path.find(']') + 1)),
                  inner == 0};
    }
    if (has_variable && is_primitive(object.type)) {
      const std::string whole =
          object.variable + (has_own_variable ? "" : '#' + std::to_string(numbers.by_variable));
      return Name{whole, whole, begins};
    }
    if (has_own_variable) {
      const std::string whole = '*' + object.variable;
      return Name{member->path.starts_with('.') ? object.variable + "->" + member->path.substr(1)
                                                : whole + member->path,
                  whole, begins};
    }
    const std::string type = type_name_of(object);
    const std::string whole =
        type + (count_by_type_.at(type) == 1 ? "" : '#' + std::to_string(numbers.by_type));
    if (is_shared_object(object) && !member->payload)
      return Name{whole + "{shared_ptr}" + member->path, whole, begins};
    return Name{whole + member->path, whole,
                begins || (member->payload && member->payload_offset == 0)};
  }

 private:
  struct Numbers {
    std::uint32_t by_variable;
    std::uint32_t by_type;
  };

  /// Returns whether it comes from make_shared, which puts the counts and the value in one block.
  static bool is_shared_object(const HeapObject& object) {
    return short_name_of(object.type).starts_with("_Sp_counted_ptr_inplace");
  }

  static std::string type_name_of(const HeapObject& object) {
    const std::string name = short_name_of(
        is_shared_object(object) ? first_template_argument(object.type).value_or(object.type)
                                 : object.type);
    if (is_internal(object.type) && !is_shared_object(object)) return "node";
    return name.empty() ? (object.variable.empty() ? "object" : object.variable) : name;
  }

  const HeapTypes& types_;
  std::map<const HeapObject*, Numbers> numbers_;
  std::map<std::string, std::uint32_t> count_by_variable_;
  std::map<std::string, std::uint32_t> count_by_type_;
};

class Namer {
 public:
  Namer(Run& run, Symbolizer& symbolizer)
      : run_(run), symbolizer_(symbolizer), regions_(run), types_(run, symbolizer) {
    RegionIndex regions(run);
    for_each_address(run, [&](std::uint32_t event, std::uint64_t address, std::uint64_t size) {
      regions.advance_to(event);
      if (const HeapObject* object = heap_object_at(regions.find(address).block, address, size))
        heap_names_.add(*object);
    });
  }

  /// Events must come in order.
  void name(std::uint32_t event, std::uint64_t address, std::uint64_t size) {
    regions_.advance_to(event);
    const RegionIndex::Found found = regions_.find(address);
    const auto [entry, is_new] = known_.try_emplace(address);
    Known& known = entry->second;
    if (!is_new && known.regions == found) return;

    const std::optional<std::string> own = own_name(address, found);
    const bool same_object = !is_new && known.regions.block == found.block && known.object != kNone;
    if (same_object && own && run_.objects[known.object].origin != kNone) {
      run_.objects[known.object] = {address, run_.objects[known.object].since, *own};
    } else if (own || (!same_object && found.block != nullptr)) {
      known.object = static_cast<std::uint32_t>(run_.objects.size());
      run_.objects.push_back(own ? ObjectName{address, 0, *own}
                                 : name_in(*found.block, address, size));
      run_.objects.back().since = event;
    }
    known.regions = found;
  }

 private:
  struct Known {
    RegionIndex::Found regions;
    std::uint32_t object = kNone;
  };

  struct Label {
    std::string text;
    std::uint32_t origin = kNone;
  };

  [[nodiscard]] const HeapObject* heap_object_at(const Region* block, std::uint64_t address,
                                                 std::uint64_t size) const {
    return block == nullptr ? nullptr : types_.find(*block, address - block->address, size);
  }

  std::optional<std::string> own_name(std::uint64_t address, RegionIndex::Found found) {
    if (found.part != nullptr && found.part->kind == Region::Kind::named)
      return with_offset(found.part->name, address - found.part->address);
    std::optional<Member> variable = symbolizer_.variable_at(run_, found, address);
    // A local whose name is reserved belongs to the compiler or the library.
    if (!variable || (found.block != nullptr && variable->path.starts_with('_')))
      return std::nullopt;
    return std::move(variable->path);
  }

  ObjectName name_in(const Region& block, std::uint64_t address, std::uint64_t size) {
    const std::uint64_t offset = address - block.address;
    const HeapObject* object = heap_object_at(&block, address, size);
    if (const auto name = object == nullptr ? std::nullopt : heap_names_.name(*object, offset)) {
      Label& label = labels_[object];
      if (label.origin == kNone)
        label = add_label(
            object->is_array ? name->whole.substr(0, name->whole.rfind('[')) + "[]" : name->whole,
            (object->size < block.size ? "part of " : "") + origin_of(block));
      return {address, 0, name->member, label.origin, name->begins_object ? name->whole : ""};
    }
    if (const std::optional<Member> member =
            block.kind == Region::Kind::thread_storage
                ? symbolizer_.thread_local_at(run_, block.size - offset)
                : std::nullopt) {
      const std::string variable = member->path.substr(0, member->path.find_first_of(".[+"));
      Label& label = thread_locals_[{block.thread, variable}];
      if (label.origin == kNone)
        label = add_label(variable, "a thread-local of " + thread_name(block.thread));
      return {address, 0, member->path, label.origin};
    }
    Label& label = labels_[&block];
    if (label.origin == kNone) label = add_label(text_for(block), origin_of(block));
    // Stacks and thread-locals are laid out downwards from a fixed end.
    return {address, 0,
            block.kind == Region::Kind::heap
                ? with_offset(label.text, offset)
                : label.text + '-' + std::to_string(block.size - offset),
            label.origin};
  }

  Label add_label(const std::string& text, const std::string& origin) {
    run_.origins.push_back(text + ": " + origin);
    return {text, static_cast<std::uint32_t>(run_.origins.size() - 1)};
  }

  std::string text_for(const Region& block) {
    if (block.kind == Region::Kind::heap) return "heap" + std::to_string(++heap_blocks_);
    return (block.kind == Region::Kind::stack ? "stack" : "tls") + std::to_string(block.thread);
  }

  [[nodiscard]] std::string origin_of(const Region& block) const {
    const std::string owner = thread_name(block.thread);
    if (block.kind == Region::Kind::stack) return "the stack of " + owner;
    if (block.kind == Region::Kind::thread_storage) return "the thread-locals of " + owner;
    const std::string location = allocation_site_of(run_, block.call_stack);
    return std::to_string(block.size) + " bytes allocated by " + owner +
           (location.empty() ? "" : " at " + location);
  }

  Run& run_;
  Symbolizer& symbolizer_;
  RegionIndex regions_;
  HeapTypes types_;
  HeapNames heap_names_{types_};
  std::unordered_map<std::uint64_t, Known> known_;
  std::map<const void*, Label> labels_;  // of a Region or a HeapObject
  std::map<std::pair<ThreadIndex, std::string>, Label> thread_locals_;
  std::uint32_t heap_blocks_ = 0;
};

}  // namespace

void name_objects(Run& run, Symbolizer& symbolizer) {
  Namer namer(run, symbolizer);
  for_each_address(run, [&](std::uint32_t event, std::uint64_t address, std::uint64_t size) {
    namer.name(event, address, size);
  });
  std::ranges::stable_sort(run.objects, {}, &ObjectName::address);
}

}  // namespace stressmin
