#pragma once

#include <map>

#include "trace/run.hpp"

namespace stressmin {

/// Tells which of a run's regions hold an address, as the run goes on.
class RegionIndex {
 public:
  struct Found {
    bool operator==(const Found&) const = default;

    const Region* block = nullptr;  // on the heap, or a thread's stack or thread-locals
    const Region* part = nullptr;   // a frame, or what the monitor library has named
  };

  explicit RegionIndex(const Run& run) : regions_(run.regions) {}

  /// Events must come in order.
  void advance_to(std::uint32_t event) {
    for (; next_ < regions_.size() && regions_[next_].since <= event; ++next_) {
      const Region& region = regions_[next_];
      add(region.kind == Region::Kind::named   ? named_
          : region.kind == Region::Kind::frame ? frames_
                                               : blocks_,
          region);
    }
  }

  [[nodiscard]] Found find(std::uint64_t address) const {
    Found found{find_in(blocks_, address), find_in(named_, address)};
    if (found.part == nullptr || found.part < found.block) found.part = find_in(frames_, address);
    if (found.part < found.block) found.part = nullptr;  // It is from the block's previous life.
    return found;
  }

 private:
  /// The regions in one of these do not overlap. A new one replaces those that it touches.
  using ByStart = std::map<std::uint64_t, const Region*>;

  static void add(ByStart& map, const Region& region) {
    if (const Region* below = find_in(map, region.address)) map.erase(below->address);
    map.erase(map.lower_bound(region.address), map.lower_bound(region.address + region.size));
    map[region.address] = &region;
  }

  static const Region* find_in(const ByStart& map, std::uint64_t address) {
    auto after = map.upper_bound(address);
    if (after == map.begin()) return nullptr;
    const Region* region = (--after)->second;
    return address - region->address < region->size ? region : nullptr;
  }

  const std::vector<Region>& regions_;
  std::size_t next_ = 0;
  ByStart named_;
  ByStart frames_;
  ByStart blocks_;
};

}  // namespace stressmin
