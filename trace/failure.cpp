#include "trace/failure.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace stressmin {
namespace {

using Locations = std::set<std::string>;

/// Returns where the threads that make up a hang are stuck. Those that only join them do not count.
Locations stuck_locations(const Failure& failure) {
  Locations locations;
  for (const Waiter* waiter : wait_cycle(failure)) locations.insert(waiter->location);
  if (!locations.empty()) return locations;
  for (const Waiter& waiter : failure.waiters) {
    // An endless run is stopped anywhere in its loops.
    if (waiter.spinning && failure.is_endless_run()) continue;
    if (waiter.operation != EventKind::join) locations.insert(waiter.location);
  }
  return locations;
}

}  // namespace

std::string_view name_of(FailureKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"assertion", "exception", "crash", "exit", "deadlock", "livelock", "memory", "misuse",
       "timeout", "race", "nonlinearizable"});
  static_assert(kNames.size() == static_cast<std::size_t>(kLastFailureKind) + 1);
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<const Waiter*> wait_cycle(const Failure& failure) {
  std::map<ThreadIndex, const Waiter*> unvisited;
  for (const Waiter& waiter : failure.waiters) unvisited[waiter.thread] = &waiter;
  while (!unvisited.empty()) {
    std::vector<const Waiter*> path;
    for (auto at = unvisited.begin(); at != unvisited.end();) {
      path.push_back(at->second);
      unvisited.erase(at);
      at = unvisited.find(path.back()->holder);
    }
    const auto ring = std::ranges::find(path, path.back()->holder, &Waiter::thread);
    if (ring != path.end()) return {ring, path.end()};
  }
  return {};
}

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

bool same_failure(const Failure& original, const Failure& candidate) {
  if (original.kind != candidate.kind || original.variety != candidate.variety) return false;
  if (original.kind == FailureKind::race) return true;  // its variety is the pair of places
  if (original.violation && candidate.violation &&
      original.violation->method != candidate.violation->method)
    return false;
  if (original.kind != FailureKind::deadlock && original.kind != FailureKind::livelock) {
    return original.location == candidate.location;
  }
  return wait_cycle(original).empty() == wait_cycle(candidate).empty() &&
         std::ranges::includes(stuck_locations(original), stuck_locations(candidate));
}

}  // namespace stressmin
