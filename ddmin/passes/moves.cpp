// The pass that moves the calls of a `stress` body. Its picks describe a call fully, so it means
// the same on any thread of its role, and before the threads start.

#include <algorithm>

#include "ddmin/passes/passes.hpp"

namespace stressmin {

namespace {

void move_to(Reducer& reducer, Phase phase) {
  std::vector<PlacedCall> calls = reducer.best().calls();
  std::erase_if(calls,
                [](const PlacedCall& call) { return call.role == kNone || !call.is_concurrent(); });
  const bool to_prefix = phase == Phase::prefix;
  reducer.remove_items(calls.size(), [&](const Items& items) {
    Edit edit;
    for (const std::size_t item : items)
      edit.moves.push_back(
          {calls[item].id, to_prefix ? calls[item].team : ThreadKey::main, to_prefix});
    return apply(reducer.best(), edit);
  });
}

}  // namespace

std::vector<Edit> thread_merges(const TestCase& test_case) {
  // Among many threads, one of the next few will do if any does.
  constexpr std::size_t kMostTargets = 4;
  const std::vector<ThreadRecord> threads = test_case.threads();
  const std::vector<PlacedCall> calls = test_case.calls();
  std::vector<Edit> edits;
  for (std::size_t from = 0; from < threads.size(); ++from) {
    const ThreadRecord& source = threads[from];
    if (source.role == kNone) continue;
    const auto add = [&](ThreadKey to, bool prefix) {
      Edit& edit = edits.emplace_back(Edit{.threads = {source.key}});
      for (const PlacedCall& call : calls) {
        if (call.thread == source.key) edit.moves.push_back({call.id, to, prefix});
      }
    };
    add(source.team, true);
    for (std::size_t i = 1, targets = 0; i < threads.size() && targets < kMostTargets; ++i) {
      const ThreadRecord& target = threads[(from + i) % threads.size()];
      if (target.team != source.team || target.role != source.role) continue;
      add(target.key, false);
      ++targets;
    }
  }
  return edits;
}

void move_calls(Reducer& reducer) {
  while (reducer.try_edits(thread_merges(reducer.best()))) {
  }
  move_to(reducer, Phase::prefix);
  if (policy_for(reducer.best().failing).rules.has_observers) move_to(reducer, Phase::observing);
}

}  // namespace stressmin
