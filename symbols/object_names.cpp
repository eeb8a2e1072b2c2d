// Names for the addresses in a run: the user's own where the monitor library or the debug
// information has one, and otherwise a short label, such as heap2+8, with a note of its origin.

#include <algorithm>
#include <map>
#include <unordered_map>

#include "symbols/annotation.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Regions that do not overlap. A new one replaces those that it touches.
class RegionMap {
 public:
  void add(const Region& region) {
    if (const Region* below = find(region.address)) by_start_.erase(below->address);
    by_start_.erase(by_start_.lower_bound(region.address),
                    by_start_.lower_bound(region.address + region.size));
    by_start_[region.address] = &region;
  }

  [[nodiscard]] const Region* find(std::uint64_t address) const {
    auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin()) return nullptr;
    const Region* region = (--after)->second;
    return address - region->address < region->size ? region : nullptr;
  }

 private:
  std::map<std::uint64_t, const Region*> by_start_;
};

std::string with_offset(const std::string& name, std::uint64_t offset) {
  return offset == 0 ? name : name + '+' + std::to_string(offset);
}

class Namer {
 public:
  Namer(Run& run, Symbolizer& symbolizer) : run_(run), symbolizer_(symbolizer) {}

  /// Events must come in order.
  void advance_to(std::uint32_t event) {
    for (; next_region_ < run_.regions.size() && run_.regions[next_region_].since <= event;
         ++next_region_) {
      const Region& region = run_.regions[next_region_];
      (region.kind == Region::Kind::named   ? named_
       : region.kind == Region::Kind::frame ? frames_
                                            : blocks_)
          .add(region);
    }
    event_ = event;
  }

  void name(std::uint64_t address) {
    const Region* block = blocks_.find(address);
    const Region* part = named_.find(address);
    if (part == nullptr || part < block) part = frames_.find(address);
    if (part < block) part = nullptr;  // left over from the block's previous life
    const auto [entry, is_new] = known_.try_emplace(address);
    Known& known = entry->second;
    if (!is_new && known.block == block && known.part == part) return;
    const std::optional<std::string> own = own_name(address, block, part);
    const bool same_object = !is_new && known.block == block && known.object != kNone;
    if (same_object && own && run_.objects[known.object].origin != kNone) {
      run_.objects[known.object] = {address, run_.objects[known.object].since, *own};
    } else if (own || (!same_object && block != nullptr)) {
      known.object = static_cast<std::uint32_t>(run_.objects.size());
      run_.objects.push_back(own ? ObjectName{address, event_, *own} : label(address, *block));
    }
    known.block = block;
    known.part = part;
  }

 private:
  struct Known {
    const Region* block = nullptr;
    const Region* part = nullptr;
    std::uint32_t object = kNone;
  };

  struct Label {
    std::string text;
    std::uint32_t origin = kNone;
  };

  std::optional<std::string> own_name(std::uint64_t address, const Region* block,
                                      const Region* part) {
    if (part != nullptr && part->kind == Region::Kind::named) {
      return with_offset(part->name, address - part->address);
    }
    if (block == nullptr) return symbolizer_.global_name(run_, address);
    std::optional<std::string> local;
    if (part != nullptr) local = symbolizer_.local_name(run_, *part, address);
    return local && !local->starts_with('_') ? local : std::nullopt;
  }

  ObjectName label(std::uint64_t address, const Region& block) {
    Label& label = labels_[&block];
    if (label.origin == kNone) {
      label = {text_for(block), static_cast<std::uint32_t>(run_.origins.size())};
      run_.origins.push_back(label.text + ": " + origin_of(block));
    }
    // Stacks and thread-locals are laid out downwards from a fixed end.
    const std::string name =
        block.kind == Region::Kind::heap
            ? with_offset(label.text, address - block.address)
            : label.text + '-' + std::to_string(block.address + block.size - address);
    return {address, event_, name, label.origin};
  }

  std::string text_for(const Region& block) {
    if (block.kind == Region::Kind::heap) return "heap" + std::to_string(++heap_blocks_);
    return (block.kind == Region::Kind::stack ? "stack" : "tls") + std::to_string(block.thread);
  }

  [[nodiscard]] std::string origin_of(const Region& block) const {
    const std::string owner = thread_name(block.thread);
    if (block.kind == Region::Kind::stack) return "the stack of " + owner;
    if (block.kind == Region::Kind::thread_storage) return "the thread-locals of " + owner;
    const std::string location = location_of(run_, block.call_stack);
    return std::to_string(block.size) + " bytes allocated by " + owner +
           (location.empty() ? "" : " at " + location);
  }

  Run& run_;
  Symbolizer& symbolizer_;
  RegionMap named_;
  RegionMap frames_;
  RegionMap blocks_;
  std::size_t next_region_ = 0;
  std::uint32_t event_ = 0;
  std::unordered_map<std::uint64_t, Known> known_;
  std::map<const Region*, Label> labels_;
  std::uint32_t heap_blocks_ = 0;
};

}  // namespace

void name_objects(Run& run, Symbolizer& symbolizer) {
  // A number below this is taken for a number, though a global might have it as its address.
  constexpr std::uint64_t kLowestPointer = 0x400000;
  Namer namer(run, symbolizer);
  std::uint32_t index = 0;
  for (const Event& event : run.events) {
    namer.advance_to(index++);
    if (has_object(event.kind)) namer.name(event.address);
    if (accesses_memory(event.kind) && event.size == sizeof(void*) &&
        event.value >= kLowestPointer) {
      namer.name(event.value);
    }
  }
  namer.advance_to(index);
  if (run.failure) {
    for (const Waiter& waiter : run.failure->waiters) namer.name(waiter.address);
  }
  for (const DetectorReport& detector_report : run.detector_reports) {
    for (const DetectorReport::Access& access : detector_report.accesses) {
      if (!run.is_whole()) namer.name(access.address);
    }
  }
  std::ranges::stable_sort(run.objects, {}, &ObjectName::address);
}

}  // namespace stressmin
