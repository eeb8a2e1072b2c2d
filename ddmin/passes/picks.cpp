// Passes that change picks.

#include <algorithm>
#include <set>

#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

/// Beyond these sizes the lists of candidates would take longer to make than to try.
constexpr std::size_t kMostPicksOneByOne = 64;
constexpr std::size_t kMostCallsToRedraw = 8;
constexpr std::uint64_t kRedrawEffort = 2;
constexpr std::uint64_t kRedraws = 16;

std::vector<Pick> lowerable_picks(const TestCase& test_case) {
  std::vector<Pick> picks = test_case.failing.picks;
  std::erase_if(picks, [](const Pick& pick) { return pick.bound == 0 || pick.value == 0; });
  return picks;
}

std::set<std::uint32_t> values_below(std::uint32_t value) {
  std::set<std::uint32_t> values = {0, 1, 2, value / 2, value - 1};
  values.erase(values.lower_bound(value), values.end());
  return values;
}

/// Keys matter by being equal, so a value is also exchanged for a lower one wherever it occurs.
std::vector<std::vector<Pick>> lowerings(const TestCase& test_case) {
  const std::vector<Pick> picks = lowerable_picks(test_case);
  std::vector<std::vector<Pick>> all;
  if (picks.size() > kMostPicksOneByOne) return all;
  for (const Pick& pick : picks) {
    for (const std::uint32_t lower : values_below(pick.value)) {
      std::vector<Pick>& exchange = all.emplace_back();
      for (const Pick& other : test_case.failing.picks) {
        if (other.bound != pick.bound) continue;
        if (other.value == pick.value) exchange.push_back({other.id, lower, other.bound});
        if (other.value == lower) exchange.push_back({other.id, pick.value, other.bound});
      }
      all.push_back({{pick.id, lower, pick.bound}});
    }
  }
  return all;
}

/// Returns every layout that is one step simpler. A thread that loses its only call gets one from
/// the prefix.
std::vector<Edit> simpler_layouts(const TestCase& test_case) {
  const std::vector<PlacedCall> calls = test_case.calls();
  std::vector<Edit> edits;
  if (test_case.threads().size() > 2) edits = thread_merges(test_case);
  const auto is_alone = [&](const PlacedCall& call) {
    return call.is_concurrent() && std::ranges::count(calls, call.thread, &PlacedCall::thread) == 1;
  };
  for (auto call = calls.begin(); call != calls.end(); ++call) {
    if (is_alone(*call) && test_case.threads().size() > 2)
      edits.push_back({.threads = {call->thread}});
    if (!is_alone(*call)) edits.push_back({.calls = {call->id}});
    for (auto other = calls.begin(); other != calls.end(); ++other) {
      if (is_alone(*call) && !other->is_concurrent() && other->role == call->role &&
          other->team == call->team) {
        edits.push_back({.calls = {call->id}, .moves = {{other->id, call->thread}}});
      } else if (other > call && !is_alone(*call) && !is_alone(*other)) {
        edits.push_back({.calls = {call->id, other->id}});
      }
    }
  }
  for (const PlacedCall& call : calls) {
    if (call.is_concurrent() && !is_alone(call) && call.role != kNone) {
      edits.push_back({.moves = {{call.id, call.team, true}}});
    }
  }
  return edits;
}

}  // namespace

void lower_picks(Reducer& reducer) {
  const std::vector<Pick> picks = lowerable_picks(reducer.best());
  reducer.remove_items(picks.size(), [&](const Items& items) {
    std::vector<Pick> zeroes;
    for (const std::size_t item : items) zeroes.push_back({picks[item].id, 0, picks[item].bound});
    return with_picks(reducer.best(), zeroes);
  });
  for (bool lowered = true; lowered;) {
    const std::vector<std::vector<Pick>> all = lowerings(reducer.best());
    lowered = reducer
                  .try_first(all.size(),
                             [&](std::size_t i) { return with_picks(reducer.best(), all[i]); })
                  .has_value();
  }
}

/// The way out of a local minimum. Two transfers into one account need two deposits before them,
/// and no removal alone leads from there to one transfer beside a deposit. With some picks drawn
/// afresh, one does.
void redraw_picks(Reducer& reducer) {
  const TestCase& best = reducer.best();
  if (best.calls().size() > kMostCallsToRedraw || best.failing.picks.empty()) return;
  const auto preemptions =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(reducer.complexity().preemptions, 1, 3));
  std::vector<Edit> edits = simpler_layouts(best);
  const std::size_t layouts = edits.size();
  if (preemptions > 1) edits.emplace_back();
  std::size_t tries = 0;
  reducer.try_batches([&]() -> std::optional<Batch> {
    if (tries == kRedraws * edits.size()) return std::nullopt;
    const std::size_t index = tries % edits.size();
    Batch batch = reducer.sparse_batch(apply(best, edits[index]).scenario,
                                       preemptions - (index == layouts ? 1 : 0), kRedrawEffort);
    batch.vary_scenario = batch.plan.mutates_picks = true;
    batch.seed = tries++;
    return batch;
  });
}

}  // namespace stressmin
