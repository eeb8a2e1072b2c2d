// One missing lock or memory order often makes a race of every member of an object, or of
// everything that one thread hands to another. So races belong together if
//
// - they are on one object, and between the same two functions or with one line in common, or
// - the second thread has learned through the same flag, with no ordering, that the first was done.

#include "search/race_groups.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// So many events before the second access are searched for a flag.
constexpr std::uint32_t kEventsSearchedForAFlag = 1 << 14;

/// Returns "stats" for "stats.hits", and "Node" for "Node#2.next".
std::string whole_object_of(const Run& run, const DetectorReport::Access& access) {
  const ObjectName* object = object_at(run, access.address, access.event);
  if (object == nullptr) return {};
  if (object->origin != kNone && object->name.starts_with("heap")) {
    const std::string& origin = run.origins[object->origin];
    return origin.substr(std::min(origin.rfind(" at "), origin.size()));
  }
  const std::string name = without_instance(object->name);
  return name.substr(0, name.find_first_of(".[{+-", 1));
}

std::string function_of(const Run& run, const DetectorReport::Access& access) {
  const SourceLine* frame =
      access.call_stack == kNone ? nullptr : chief_frame(run.call_stacks[access.call_stack].source);
  return frame == nullptr ? "" : frame->function;
}

/// Returns the lines of the last write and read by which the first access's thread has told the
/// second's anything between the two, or nothing.
std::string flag_between(const Run& run, const DetectorReport::Access& first,
                         const DetectorReport::Access& second) {
  const auto end =
      static_cast<std::uint32_t>(std::min<std::size_t>(second.event, run.events.size()));
  std::unordered_map<std::uint64_t, const Event*> writes;
  std::string flag;
  for (std::uint32_t index =
           std::max(first.event + 1, end - std::min(end, kEventsSearchedForAFlag));
       index < end; ++index) {
    const Event& event = run.events[index];
    if (!is_atomic_access(event.kind)) continue;
    const auto write = writes.find(event.address);
    if (event.thread == second.thread && event.kind != EventKind::atomic_store &&
        write != writes.end())
      flag = location_of(run, write->second->call_stack) + ' ' + location_of(run, event.call_stack);
    if (event.thread == first.thread && modifies_object(event)) writes[event.address] = &event;
  }
  return flag;
}

}  // namespace

std::vector<std::string> explanations_of(const Run& run, const DetectorReport& race) {
  if (!is_race(race.kind) || race.accesses.size() != 2) return {};
  const DetectorReport::Access& first = race.accesses.front();
  const DetectorReport::Access& second = race.accesses.back();
  std::vector<std::string> keys;
  if (const std::string flag = flag_between(run, first, second); !flag.empty())
    keys.push_back("flag\n" + flag);
  const std::string object = whole_object_of(run, first);
  if (object.empty()) return keys;
  for (const DetectorReport::Access& access : race.accesses)
    keys.push_back("line\n" + object + '\n' + location_of(run, access.call_stack));
  const std::string one = function_of(run, first);
  const std::string other = function_of(run, second);
  if (!one.empty() && !other.empty())
    keys.push_back("functions\n" + object + '\n' + std::min(one, other) + '\n' +
                   std::max(one, other));
  return keys;
}

std::vector<ResolvedReport> grouped_by_explanation(
    std::span<const ResolvedReport> reports,
    std::span<const std::vector<std::string>> explanations) {
  std::vector<std::size_t> leaders(reports.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t index) {
    while (leaders[index] != index) index = leaders[index];
    return index;
  };
  std::map<std::string_view, std::size_t> first_with_key;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    for (const std::string& key : explanations[index]) {
      const std::size_t own = leader_of(index);
      const std::size_t other = leader_of(first_with_key.try_emplace(key, index).first->second);
      leaders[std::max(own, other)] = std::min(own, other);
    }
  }
  std::vector<ResolvedReport> groups;
  std::map<std::size_t, std::size_t> group_of;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    const auto [group, is_new] = group_of.try_emplace(leader_of(index), groups.size());
    (is_new ? groups : groups[group->second].related).push_back(reports[index]);
  }
  return groups;
}

}  // namespace stressmin
