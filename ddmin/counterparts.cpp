#include "ddmin/counterparts.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include "trace/frames.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kMostStopsCompared = 4;
constexpr std::size_t kMostCounterparts = 12;
constexpr std::uint32_t kArrivalsAtACounterpart = 256;

/// A step of another kind counts as being this many lines further away.
constexpr std::uint64_t kLinesForAnotherKind = 4;

/// Returns how far apart two events of different builds are in the source, if they are in the same
/// function.
std::optional<std::uint64_t> source_distance(const Run& a, const Event& in_a, const Run& b,
                                             const Event& in_b) {
  if (in_a.call_stack == kNone || in_b.call_stack == kNone) return std::nullopt;
  const std::vector<SourceLine>& first = a.call_stacks[in_a.call_stack].source;
  const std::vector<SourceLine>& second = b.call_stacks[in_b.call_stack].source;
  if (first.empty() || second.empty() ||
      unqualified(first.front().function) != unqualified(second.front().function))
    return std::nullopt;
  const auto [low, high] = std::minmax(first.front().line, second.front().line);
  return high - low + (in_a.kind == in_b.kind ? 0 : kLinesForAnotherKind);
}

}  // namespace

std::vector<HoldPoint> counterparts_of_stops(const Run& old, const Run& rebuilt) {
  // A thread that was left may never have gone on, so a stop is known by the step before it.
  std::vector<const Event*> last_steps;
  for (const bool preempts : {true, false}) {
    for (std::size_t index = 1; index < old.events.size() && last_steps.size() < kMostStopsCompared;
         ++index) {
      if (interrupts(old, index) && ((old.events[index].flags & kPreempts) != 0) == preempts)
        last_steps.push_back(&old.events[index - 1]);
    }
  }
  std::map<StackHash, std::uint64_t> distances;
  for (std::size_t index = 1; index < rebuilt.events.size(); ++index) {
    const Event& before = rebuilt.events[index - 1];
    const StackHash stack_hash = stack_hash_of(rebuilt, rebuilt.events[index]);
    if (before.thread != rebuilt.events[index].thread || stack_hash == StackHash::any) continue;
    for (const Event* last : last_steps) {
      const std::optional<std::uint64_t> distance = source_distance(old, *last, rebuilt, before);
      if (!distance) continue;
      std::uint64_t& least = distances.try_emplace(stack_hash, *distance).first->second;
      least = std::min(least, *distance);
    }
  }
  std::vector<std::pair<StackHash, std::uint64_t>> nearest(distances.begin(), distances.end());
  std::ranges::stable_sort(nearest, {}, [](const auto& each) { return each.second; });
  nearest.resize(std::min(nearest.size(), kMostCounterparts));
  std::vector<HoldPoint> points;
  points.reserve(nearest.size());
  for (const auto& [stack_hash, distance] : nearest)
    points.push_back({location_of(rebuilt, stack_hash), kArrivalsAtACounterpart});
  return points;
}

}  // namespace stressmin
