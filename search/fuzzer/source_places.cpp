#include "search/fuzzer/source_places.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace stressmin {
namespace {

std::span<const SourcePlace> family_in(const std::vector<SourcePlace>& places,
                                       std::uint64_t family) {
  return {std::ranges::lower_bound(places, family, {}, &SourcePlace::family),
          std::ranges::upper_bound(places, family, {}, &SourcePlace::family)};
}

class PlaceMap {
 public:
  /// The places of a family correspond in their order, or if their number has changed, by their
  /// distance from the first.
  PlaceMap(const std::vector<SourcePlace>& old, const std::vector<SourcePlace>& present) {
    for (const SourcePlace& place : old) {
      const std::span before = family_in(old, place.family);
      const std::span now = family_in(present, place.family);
      if (now.empty()) continue;
      const auto distance = [&](const SourcePlace& other) {
        return std::abs(std::int64_t{other.line - now.front().line} -
                        (place.line - before.front().line));
      };
      map_[place.location_id] = now.size() == before.size()
                                    ? now[&place - &before.front()].location_id
                                    : std::ranges::min(now, {}, distance).location_id;
    }
  }

  /// Returns false, and leaves none, if the place has no counterpart.
  bool move(LocationId& place) const {
    const auto found = map_.find(place);
    place = found == map_.end() ? LocationId::none : found->second;
    return found != map_.end();
  }

 private:
  std::unordered_map<LocationId, LocationId> map_{{LocationId::none, LocationId::none}};
};

/// Keeps the items that `move` can carry over.
template <class Item>
void move_all(std::vector<Item>& items, auto move) {
  std::vector<Item> kept;
  for (Item& item : items) {
    if (move(item)) kept.push_back(item);
  }
  items = std::move(kept);
}

}  // namespace

std::vector<SourcePlace> source_places_of(const Run& run) {
  std::vector<SourcePlace> places;
  std::unordered_set<LocationId> seen{LocationId::none};
  for (const Event& event : run.events) {
    const LocationId location_id = location_of(run, event);
    if (!seen.insert(location_id).second) continue;
    const std::vector<SourceLine>& frames = run.call_stacks[event.call_stack].source;
    if (frames.empty()) continue;
    auto family = static_cast<std::uint64_t>(event.kind);
    for (const SourceLine& frame :
         std::span(frames).first(is_plain_access(event.kind) ? 1 : frames.size()))
      family = mix(family, hash_text(frame.function));
    places.push_back({family, frames.front().line, location_id});
  }
  std::ranges::sort(places);
  return places;
}

void carry_over(Corpus& corpus, const std::vector<SourcePlace>& old,
                const std::vector<SourcePlace>& present) {
  const PlaceMap map(old, present);
  const auto move_behaviour = [&](Behaviour& behaviour) {
    behaviour.context = 0;
    const bool has_rival = map.move(behaviour.rival);
    return map.move(behaviour.place) && has_rival;
  };
  move_all(corpus.behaviours, move_behaviour);
  for (CorpusEntry& entry : corpus.entries) {
    move_behaviour(entry.reached.behaviour);
    move_all(entry.schedule.places, [&](LocationId& place) { return map.move(place); });
    move_all(entry.schedule.deviations, [&](Deviation& deviation) {
      auto* hold = std::get_if<Hold>(&deviation);
      return hold == nullptr || (map.move(hold->start.at) && map.move(hold->release.until));
    });
  }
}

}  // namespace stressmin
