#include "ddmin/edits.hpp"

#include <algorithm>
#include <map>

namespace stressmin {
namespace {

using Moves = std::map<CallId, Edit::Move>;

/// Writes out the calls of each thread and prefix that gains or loses one.
void write_scripts(Scenario& scenario, const std::vector<PlacedCall>& calls, const Moves& moves) {
  std::map<std::pair<ThreadKey, bool>, std::vector<CallId>> lists;
  const auto home_of = [](const PlacedCall& call) {
    const bool in_prefix = call.phase == Phase::prefix;
    return std::pair(in_prefix ? call.team : call.thread, in_prefix);
  };
  for (const PlacedCall& call : calls) {
    if (const auto move = moves.find(call.id); move != moves.end()) {
      lists[home_of(call)];
      lists[{move->second.to, move->second.prefix}];
    }
  }
  for (const PlacedCall& call : calls) {
    const auto move = moves.find(call.id);
    const auto list = lists.find(
        move == moves.end() ? home_of(call) : std::pair(move->second.to, move->second.prefix));
    if (list != lists.end() && call.role != kNone) list->second.push_back(call.id);
  }
  std::erase_if(scenario.scripts, [&](const Script& script) {
    return lists.contains({script.thread, script.prefix});
  });
  for (auto& [home, list] : lists)
    scenario.scripts.push_back({home.first, home.second, std::move(list)});
}

/// This is step 1 of the minimizer paper's section 5.1: the failing run without what cannot happen
/// any more.
Guide retain(const Run& run, const Scenario& scenario, const Moves& moves) {
  std::vector<bool> thread_gone(run.threads.size());
  for (std::size_t i = 1; i < run.threads.size(); ++i) {
    const ThreadRecord& thread = run.threads[i];
    thread_gone[i] =
        scenario.removes(thread.key) || (thread.parent != kNone && thread_gone[thread.parent]);
  }
  // The thread that each call's steps now belong to, or kNone.
  std::vector<ThreadIndex> maker(run.calls.size());
  for (std::size_t i = 0; i < run.calls.size(); ++i) {
    const Call& call = run.calls[i];
    maker[i] = scenario.removes(call.id) ? kNone : call.thread;
    const auto move = moves.find(call.id);
    if (move == moves.end()) continue;
    // A call with no rival needs no guidance.
    maker[i] = move->second.has_rivals() ? index_of(run, move->second.to) : kNone;
  }
  Guide guide = guide_of(run);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    const ThreadIndex thread = event.call == kNone ? event.thread : maker[event.call];
    const bool names_thread = event.kind == EventKind::spawn || event.kind == EventKind::join;
    if (thread == kNone || thread_gone[thread] ||
        (names_thread && event.value != kNone && thread_gone[event.value])) {
      continue;
    }
    guide.steps[kept] = guide.steps[i];
    guide.steps[kept++].thread = thread;
  }
  guide.steps.resize(kept);
  return guide;
}

/// A thread that has gained calls keeps its turns in the guide, and fills them in its new order.
void untangle(Guide& guide, const Script& script) {
  const auto thread =
      std::ranges::find(guide.threads, script.thread, &ThreadRecord::key) - guide.threads.begin();
  std::map<CallTag, std::size_t> ranks;
  for (const CallId call : script.calls) ranks.emplace(tag_of(call), ranks.size() + 1);
  std::vector<GuideStep> own;
  std::ranges::copy_if(guide.steps, std::back_inserter(own),
                       [&](const GuideStep& step) { return step.thread == thread; });
  std::ranges::stable_sort(own, {}, [&](const GuideStep& step) -> std::size_t {
    const auto rank = ranks.find(step.call);
    if (rank != ranks.end()) return rank->second;
    return step.kind == EventKind::start ? 0 : SIZE_MAX;
  });
  auto next = own.begin();
  for (GuideStep& step : guide.steps) {
    if (step.thread == thread) step = *next++;
  }
}

}  // namespace

Candidate apply(const TestCase& test_case, const Edit& edit) {
  Moves moves;
  for (const Edit::Move& move : edit.moves) moves.emplace(move.call, move);
  Scenario scenario = test_case.scenario;
  if (!moves.empty()) write_scripts(scenario, test_case.calls(), moves);
  if (!edit.calls.empty()) scenario.remove(edit.calls);
  if (!edit.threads.empty()) scenario.remove(edit.threads);
  if (!test_case.failing.is_whole()) return {std::move(scenario), {}, test_case.failing.choices};
  Guide guide = retain(test_case.failing, scenario, moves);
  for (const Script& script : scenario.scripts) {
    const auto gains = [&](const Edit::Move& move) {
      return move.has_rivals() && move.to == script.thread;
    };
    if (!script.prefix && std::ranges::any_of(edit.moves, gains)) untangle(guide, script);
  }
  return {std::move(scenario), std::move(guide)};
}

Candidate with_picks(const TestCase& test_case, std::span<const Pick> picks) {
  Candidate candidate{test_case.scenario, guide_of(test_case.failing)};
  candidate.scenario.keep_picks_of({.picks = {picks.begin(), picks.end()}});
  return candidate;
}

}  // namespace stressmin
