#include "ddmin/suspects.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace stressmin {
namespace {

constexpr std::size_t kMostSuspects = 64;
constexpr std::size_t kStopsOfAnEnding = 8;

/// Returns the places of the run's preemptions. First come those where threads stood at its last
/// choice. The harm may have been done long before, so the others follow: by turns the latest and
/// the rarest.
std::vector<StackHash> ranked_stops(const Run& run) {
  std::vector<StackHash> ranked;
  std::vector<StackHash> latest;
  std::map<StackHash, std::uint64_t> counts;
  std::set<ThreadKey> seen;
  const auto add = [&](StackHash place) {
    if (ranked.size() < kMostSuspects && std::ranges::count(ranked, place) == 0)
      ranked.push_back(place);
  };
  for (std::size_t index = run.choices.size(); index-- > 0;) {
    const Choice& choice = run.choices[index];
    const bool stands = choice.chooses_thread() && seen.insert(choice.thread).second;
    if (choice.kind != Choice::Kind::preemption) continue;
    if (stands) add(choice.stack_hash);
    if (counts[choice.stack_hash]++ == 0) latest.push_back(choice.stack_hash);
  }
  std::vector<StackHash> rarest = latest;
  std::ranges::stable_sort(rarest, {}, [&](StackHash place) { return counts[place]; });
  for (std::size_t index = 0; index < latest.size(); ++index) {
    add(latest[index]);
    add(rarest[index]);
  }
  return ranked;
}

}  // namespace

void Suspects::learn_from(const Run& run) {
  ending_.clear();
  for (auto choice = run.choices.rbegin();
       choice != run.choices.rend() && ending_.size() < kStopsOfAnEnding; ++choice) {
    if (choice->kind == Choice::Kind::preemption)
      ending_.insert(ending_.begin(), {location_of(run, choice->stack_hash), choice->step});
  }
  steps_to_failure_ =
      run.totals.events -
      std::min(run.totals.events, run.choices.empty() ? 0 : run.choices.back().step);

  // What earlier runs have shown fades, but a place that comes up again and again stays in front.
  for (Place& place : places_) place.weight /= 2;
  double rank = 0;
  for (const StackHash stack_hash : ranked_stops(run)) {
    const LocationId at = location_of(run, stack_hash);
    if (at == LocationId::none) continue;
    const auto known = std::ranges::find(places_, at, &Place::at);
    (known == places_.end() ? places_.emplace_back(Place{at}) : *known).weight += 1 / ++rank;
  }
  std::ranges::stable_sort(places_, std::greater(), &Place::weight);
  places_.resize(std::min(places_.size(), kMostSuspects));
}

const std::vector<Suspects::Place>& Suspects::places(Executor& executor, Plan serial) {
  serial.kept = {.spans = {}};
  std::vector<LocationId>& sorted = serial.kept.counted_places;
  for (const Place& place : places_) sorted.push_back(place.at);
  std::ranges::sort(sorted);
  std::uint64_t hash = hash_of(serial.scenario);
  for (const LocationId at : sorted) hash = mix(hash, static_cast<std::uint64_t>(at));
  if (sorted.empty() || std::exchange(counted_, hash) == hash) return places_;

  std::vector<Visits> visits = executor.run(serial).run.visits;
  visits.resize(sorted.size());
  for (Place& place : places_)
    place.visits = visits[static_cast<std::size_t>(std::ranges::lower_bound(sorted, place.at) -
                                                   sorted.begin())];
  return places_;
}

}  // namespace stressmin
