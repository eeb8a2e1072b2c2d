// The pass for the large removals that take few runs to try.

#include <algorithm>
#include <map>
#include <set>

#include "ddmin/budget.hpp"
#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

/// A schedule with more seldom survives a large removal.
constexpr std::uint64_t kMostPreemptionsOfABulk = 32;

/// Returns the threads that neither fail nor take part in a preemption, and have no child that
/// does.
std::vector<ThreadKey> bystanders(const Run& run) {
  if (run.threads.size() > kMaxLiveThreads) return {};
  std::set<ThreadKey> involved;
  for (const Choice& choice : run.choices) {
    if (choice.kind == Choice::Kind::preemption)
      involved.insert({choice.thread, ThreadKey{choice.value}});
  }
  if (run.failure->thread != kNone) involved.insert(run.threads[run.failure->thread].key);
  for (const Waiter& waiter : run.failure->waiters) involved.insert(run.threads[waiter.thread].key);
  std::vector<ThreadKey> others;
  for (std::size_t index = run.threads.size(); index-- > 1;) {
    const ThreadRecord& thread = run.threads[index];
    if (involved.contains(thread.key)) {
      involved.insert(run.threads[thread.parent].key);
    } else {
      others.push_back(thread.key);
    }
  }
  return others;
}

std::vector<CallRange> calls_from(std::uint32_t first, std::span<const ThreadKey> threads) {
  std::vector<CallRange> ranges;
  ranges.reserve(threads.size());
  for (const ThreadKey thread : threads) ranges.push_back({thread, first, UINT32_MAX});
  return ranges;
}

/// Where the calls are too many to be listed, each thread keeps only its first few.
void remove_late_calls(Reducer& reducer) {
  const TestCase& best = reducer.best();
  if (!best.has_calls() || (best.failing.is_whole() && best.passing.is_whole()) ||
      best.failing.threads.size() > kMaxLiveThreads)
    return;
  std::vector<ThreadKey> threads = {ThreadKey::main};
  for (const ThreadRecord& thread : best.threads()) threads.push_back(thread.key);
  std::vector<std::uint32_t> counts;
  for (std::uint64_t count = 4;
       count < std::max(best.failing.totals.calls, best.passing.totals.calls) && count < UINT32_MAX;
       count *= 8)
    counts.push_back(static_cast<std::uint32_t>(count));
  reducer.try_first(counts.size(), [&](std::size_t index) {
    Candidate candidate = apply(best, {});
    candidate.scenario.remove(calls_from(counts[index], threads));
    return candidate;
  });
}

/// Most faults show in a few calls of two threads, and thousands of runs of such a test cost less
/// than one candidate of a large one.
void search_a_sample(Reducer& reducer) {
  constexpr std::uint32_t kThreadsOfARole = 2;
  constexpr std::uint64_t kEffortOfASample = 4;
  const TestCase& best = reducer.best();
  if (!best.has_calls() || best.failing.threads.size() > kMaxLiveThreads) return;
  std::map<std::pair<ThreadKey, std::uint32_t>, std::uint32_t> seen;  // by team and role
  std::vector<ThreadKey> kept;
  std::vector<ThreadKey> removed;
  for (const ThreadRecord& thread : best.threads()) {
    const bool stays = thread.role == kNone || seen[{thread.team, thread.role}]++ < kThreadsOfARole;
    (stays ? kept : removed).push_back(thread.key);
  }
  for (const std::uint32_t calls : {4, 16}) {
    const std::uint64_t all = calls * kept.size();
    if (4 * all > best.failing.totals.calls) return;
    Scenario scenario = best.scenario;
    scenario.remove(removed);
    scenario.remove(calls_from(calls, kept));
    scenario.picks.clear();
    Batch batch = reducer.sparse_batch(std::move(scenario), 1, 1);
    auto& sparse = std::get<strategy::Sparse>(batch.plan.schedule.strategy);
    const std::uint64_t part =
        std::max({best.failing.calls.size(), best.passing.calls.size(), all + 1}) / (all + 1);
    sparse.steps = static_cast<std::uint32_t>(sparse.steps / part + 1);
    sparse.synchronizations = static_cast<std::uint32_t>(sparse.synchronizations / part + 1);
    batch.plan.limits.events =
        std::min<std::uint64_t>(batch.plan.limits.events, sparse.steps + budget::kSlack);
    batch.count = reducer.testbed().costs.affordable_runs(sparse.steps, kEffortOfASample);
    batch.vary_scenario = !best.failing.picks.empty();
    if (reducer.try_batch(std::move(batch))) return;
  }
}

}  // namespace

void remove_in_bulk(Reducer& reducer) {
  search_a_sample(reducer);
  if (reducer.complexity().preemptions > kMostPreemptionsOfABulk) return;
  remove_late_calls(reducer);
  const Edit edit{.threads = bystanders(reducer.best().failing)};
  if (!edit.threads.empty()) reducer.try_edits({&edit, 1});
}

}  // namespace stressmin
