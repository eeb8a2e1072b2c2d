#include "trace/scenario.hpp"

#include <algorithm>
#include <iterator>

namespace stressmin {

bool Scenario::removes(ThreadKey thread) const {
  return std::ranges::binary_search(removed_threads, thread);
}

bool Scenario::removes(CallId call) const { return next_kept(call) != call.iteration; }

std::uint32_t Scenario::next_kept(CallId call) const {
  auto after = std::ranges::upper_bound(removed_calls, call, {}, [](const CallRange& range) {
    return CallId{range.thread, range.begin};
  });
  const bool has_range = after != removed_calls.begin() && (--after)->thread == call.thread;
  return has_range ? std::max(call.iteration, after->end) : call.iteration;
}

const Script* Scenario::script_for(ThreadKey thread, bool prefix) const {
  const auto found = std::ranges::find_if(scripts, [&](const Script& script) {
    return script.thread == thread && script.prefix == prefix;
  });
  return found == scripts.end() ? nullptr : &*found;
}

const Pick* Scenario::pick_for(const PickId& id) const {
  const auto found = std::ranges::lower_bound(picks, id, {}, &Pick::id);
  return found != picks.end() && found->id == id ? &*found : nullptr;
}

void Scenario::remove(std::span<const ThreadKey> threads) {
  removed_threads.insert(removed_threads.end(), threads.begin(), threads.end());
  std::ranges::sort(removed_threads);
  removed_threads.erase(std::unique(removed_threads.begin(), removed_threads.end()),
                        removed_threads.end());
  std::erase_if(scripts,
                [&](const Script& script) { return !script.prefix && removes(script.thread); });
  std::erase_if(removed_calls, [&](const CallRange& range) { return removes(range.thread); });
  forget_unreachable_picks();
}

void Scenario::remove(std::span<const CallId> calls) {
  std::vector<CallRange> ranges;
  ranges.reserve(calls.size());
  for (const CallId call : calls) {
    ranges.push_back({call.thread, call.iteration, call.iteration + 1});
  }
  remove(std::move(ranges));
}

bool Scenario::is_reduced() const {
  return !removed_threads.empty() || !removed_calls.empty() || !scripts.empty();
}

void Scenario::remove(std::vector<CallRange> ranges) {
  ranges.insert(ranges.end(), removed_calls.begin(), removed_calls.end());
  std::ranges::sort(ranges);
  removed_calls.clear();
  for (const CallRange& range : ranges) {
    CallRange* last = removed_calls.empty() ? nullptr : &removed_calls.back();
    if (last != nullptr && last->thread == range.thread && range.begin <= last->end) {
      last->end = std::max(last->end, range.end);
    } else {
      removed_calls.push_back(range);
    }
  }
  for (Script& script : scripts) {
    std::erase_if(script.calls, [&](CallId call) { return removes(call); });
  }
  forget_unreachable_picks();
}

void Scenario::keep_picks_of(const Run& run) {
  std::vector<Pick> drawn = run.picks;
  if (run.totals.calls == 0) std::erase_if(drawn, [](const Pick& pick) { return pick.bound == 0; });
  std::ranges::sort(drawn, {}, &Pick::id);
  std::vector<Pick> merged;
  merged.reserve(drawn.size());
  std::ranges::set_union(drawn, picks, std::back_inserter(merged), {}, &Pick::id, &Pick::id);
  picks = std::move(merged);
}

void Scenario::keep_needs_of(const Run& run) {
  if (run.totals.weak_choices == 0) memory = MemoryModel::sc;
  stall = std::min(stall, run.stall.rounded());
}

void Scenario::forget_unreachable_picks() {
  std::vector<CallId> scripted;
  for (const Script& script : scripts) {
    scripted.insert(scripted.end(), script.calls.begin(), script.calls.end());
  }
  std::ranges::sort(scripted);
  std::erase_if(picks, [&](const Pick& pick) {
    if (pick.id.inside_call && removes(pick.id.call)) return true;
    return removes(pick.id.call.thread) && !std::ranges::binary_search(scripted, pick.id.call);
  });
}

std::uint64_t hash_of(const Scenario& scenario) {
  std::uint64_t hash = scenario.seed;
  const auto add = [&](auto... values) {
    ((hash = mix(hash, static_cast<std::uint64_t>(values))), ...);
  };
  for (const ThreadKey thread : scenario.removed_threads) add(thread);
  for (const CallRange& range : scenario.removed_calls) add(range.thread, range.begin, range.end);
  for (const Script& script : scenario.scripts) {
    add(script.thread, script.prefix, script.calls.size());
    for (const CallId call : script.calls) add(tag_of(call));
  }
  for (const Pick& pick : scenario.picks) add(tag_of(pick.id.call), pick.value);
  for (const Parameter& parameter : scenario.parameters) add(parameter.value);
  if (scenario.memory != MemoryModel::sc) add(scenario.memory);
  if (scenario.stall.count() != 0) add(scenario.stall.count());
  return hash;
}

}  // namespace stressmin
