#include "symbols/annotation.hpp"

#include <algorithm>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// A livelock ends at any step of a loop, so the loop is known by the first of its lines.
PlaceIndex place_of_loop(Run& run, const Waiter& waiter, Symbolizer& symbolizer) {
  constexpr std::size_t kStepsOfALoop = 24;
  const auto position = [&](PlaceIndex place) {
    const SourceLine& source = run.places[place].source.front();
    return std::tie(source.file, source.line, source.code.offset);
  };
  PlaceIndex first = waiter.place;
  std::size_t seen = 0;
  for (auto event = run.events.rbegin(); event != run.events.rend() && seen < kStepsOfALoop;
       ++event) {
    if (event->thread != waiter.thread) continue;
    if (++seen; is_lifecycle(event->kind)) break;
    symbolizer.resolve(run, event->place);
    if (event->place == kNone || run.places[event->place].source.empty()) continue;
    if (first == kNone || run.places[first].source.empty() ||
        position(event->place) < position(first)) {
      first = event->place;
    }
  }
  return first;
}

}  // namespace

void locate_failure(Run& run, Symbolizer& symbolizer) {
  if (!run.failure) return;
  Failure& failure = *run.failure;
  for (Waiter& waiter : failure.waiters) {
    symbolizer.resolve(run, waiter.place);
    if (waiter.spinning) waiter.place = place_of_loop(run, waiter, symbolizer);
    waiter.location = location_of(run, waiter.place);
  }
  if (const std::vector<const Waiter*> chief = chief_waiters(failure); !chief.empty()) {
    failure.thread = chief.front()->thread;
    failure.place = chief.front()->place;
  }
  symbolizer.resolve(run, failure.place);
  if (failure.location.empty()) failure.location = location_of(run, failure.place);
  if (failure.kind != FailureKind::race || failure.mentions.empty()) return;
  symbolizer.resolve(run, failure.mentions.front().place);
  const std::string other = location_of(run, failure.mentions.front().place);
  failure.variety = std::min(failure.location, other) + " and " + std::max(failure.location, other);
}

void annotate(Run& run, Symbolizer& symbolizer) {
  for (PlaceIndex place = 0; place < run.places.size(); ++place) symbolizer.resolve(run, place);
  name_objects(run, symbolizer);
  run.regions.clear();
}

}  // namespace stressmin
