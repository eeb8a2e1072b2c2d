#include "symbols/annotation.hpp"

#include <algorithm>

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
    if (++seen; event->kind <= EventKind::join) break;
    symbolizer.resolve(run, event->place);
    if (event->place == kNone || run.places[event->place].source.empty()) continue;
    if (first == kNone || run.places[first].source.empty() ||
        position(event->place) < position(first)) {
      first = event->place;
    }
  }
  return first;
}

/// The waiters that a reader should hear of first.
std::vector<const Waiter*> chief_waiters(const Failure& failure) {
  std::vector<const Waiter*> chief = wait_cycle(failure);
  if (!chief.empty()) return chief;
  for (const Waiter& waiter : failure.waiters) {
    if (waiter.operation != EventKind::join) chief.push_back(&waiter);
  }
  std::stable_partition(chief.begin(), chief.end(),
                        [](const Waiter* waiter) { return waiter->spinning; });
  return chief;
}

std::string describe_hang(const Run& run, const Failure& failure) {
  constexpr std::size_t kMostNamed = 4;
  const std::vector<const Waiter*> chief = chief_waiters(failure);
  std::string text;
  for (std::size_t i = 0; i < std::min(chief.size(), kMostNamed); ++i) {
    text.append(i == 0 ? "" : "; ").append(thread_name(chief[i]->thread));
    if (!chief[i]->location.empty()) text.append(" at ").append(chief[i]->location);
    text.append(" ").append(describe_wait(run, *chief[i]));
  }
  if (chief.size() > kMostNamed)
    text.append("; and ").append(std::to_string(chief.size() - kMostNamed)).append(" more");
  return text;
}

std::string describe_race(const Run& run, const Failure& failure) {
  const auto race = std::ranges::find_if(run.hazards, is_race, &Hazard::kind);
  if (race == run.hazards.end() || race->parties.empty() || failure.mentions.empty())
    return failure.message;
  const Mention& first = failure.mentions.front();
  const ObjectName* object =
      object_at(run, race->parties.front().address, race->parties.front().event);
  return "nothing orders " + thread_name(failure.thread) + "'s " + failure.message + " after " +
         thread_name(first.thread) + "'s " + first.what +
         (object == nullptr ? "" : " of " + object->name) + " (" + location_of(run, first.place) +
         ")";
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
  if (run.regions.empty()) return;  // it has been annotated before
  for (PlaceIndex place = 0; place < run.places.size(); ++place) symbolizer.resolve(run, place);
  name_objects(run, symbolizer);
  run.regions.clear();
  if (!run.failure) return;
  Failure& failure = *run.failure;
  if (!failure.waiters.empty()) failure.message = describe_hang(run, failure);
  if (failure.kind == FailureKind::race) {
    failure.message = describe_race(run, failure);
    return;
  }
  for (const Mention& mention : failure.mentions) {
    failure.message.append(", ")
        .append(mention.what)
        .append(" by ")
        .append(thread_name(mention.thread));
    const std::string location = location_of(run, mention.place);
    if (!location.empty()) failure.message.append(" at ").append(location);
  }
}

}  // namespace stressmin
