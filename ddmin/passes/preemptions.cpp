// Passes that leave the test as it is and simplify its schedule.

#include <algorithm>
#include <utility>

#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

/// The steps that one thread takes between two switches.
struct TurnOfEvents {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t next = SIZE_MAX;  // the same thread's next turn
  bool preempted = false;       // or left at a yield
};

std::vector<TurnOfEvents> turns_of(const Run& run) {
  std::vector<TurnOfEvents> turns;
  std::vector<std::size_t> latest(run.threads.size(), SIZE_MAX);
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    if (i == 0 || event.thread != run.events[i - 1].thread) {
      if (i > 0) turns.back().preempted = interrupts(run, i);
      const std::size_t previous = std::exchange(latest[event.thread], turns.size());
      if (previous != SIZE_MAX) turns[previous].next = turns.size();
      turns.push_back({.begin = i});
    }
    turns.back().end = i + 1;
  }
  return turns;
}

enum class Join : std::uint8_t {
  early,  // the thread goes on at once
  late,   // it does not begin its turn until it would have resumed
};

/// Returns the guide in which each turn marked in `joined` is one with its thread's next.
Guide join_turns(const Guide& whole, const std::vector<TurnOfEvents>& turns,
                 const std::vector<bool>& joined, Join join) {
  // Each chain of joined turns is listed under the one whose place it takes.
  std::vector<std::size_t> chain_at(turns.size(), SIZE_MAX);
  std::vector<bool> follows(turns.size());
  for (std::size_t first = 0; first < turns.size(); ++first) {
    if (follows[first]) continue;
    std::size_t last = first;
    while (joined[last] && turns[last].next != SIZE_MAX) follows[last = turns[last].next] = true;
    // A thread that never resumed is left out, and runs when the guide is spent.
    if (join == Join::early || !joined[last]) chain_at[join == Join::early ? first : last] = first;
  }
  Guide guide{.threads = whole.threads};
  for (std::size_t turn : chain_at) {
    for (; turn != SIZE_MAX; turn = joined[turn] ? turns[turn].next : SIZE_MAX) {
      const auto steps =
          std::span(whole.steps).subspan(turns[turn].begin, turns[turn].end - turns[turn].begin);
      guide.steps.insert(guide.steps.end(), steps.begin(), steps.end());
      if (join == Join::early && joined[turn] && turns[turn].next == SIZE_MAX) {
        guide.steps.push_back({.thread = steps.back().thread, .kind = EventKind::finish});
      }
    }
  }
  return guide;
}

void remove_by_joining(Reducer& reducer, Join join) {
  const Guide whole = guide_of(reducer.best().failing);
  const std::vector<TurnOfEvents> turns = turns_of(reducer.best().failing);
  std::vector<std::size_t> preempted;
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    if (turns[turn].preempted) preempted.push_back(turn);
  }
  std::vector<bool> joined(turns.size());
  const auto with = [&](const Items& items) {
    std::vector<bool> more = joined;
    for (const std::size_t item : items) more[preempted[item]] = true;
    return more;
  };
  reducer.remove_items(
      preempted.size(),
      [&](const Items& items) {
        return Candidate{reducer.best().scenario, join_turns(whole, turns, with(items), join)};
      },
      [&](const Items& items) { joined = with(items); });
}

}  // namespace

void remove_preemptions(Reducer& reducer) {
  remove_by_joining(reducer, Join::early);
  remove_by_joining(reducer, Join::late);
}

/// This pass is for runs that are too long to be guided by their events. A check at the end of a
/// test often needs only the first few choices.
void remove_choices(Reducer& reducer) {
  constexpr std::size_t kMostChoicesOneByOne = 256;
  const std::vector<Choice> all = reducer.best().failing.choices;
  if (!reducer.is_expensive() ||
      std::ranges::count(all, Choice::Kind::preemption, &Choice::kind) < 2)
    return;
  const auto with = [&](std::vector<Choice> choices) {
    return Candidate{reducer.best().scenario, {}, std::move(choices)};
  };
  if (all.size() > kMostChoicesOneByOne) {
    std::vector<std::ptrdiff_t> counts;
    for (std::size_t count = 16; count < all.size(); count *= 8)
      counts.push_back(static_cast<std::ptrdiff_t>(count));
    if (reducer.try_first(counts.size(), [&](std::size_t i) {
          return with({all.begin(), all.begin() + counts[i]});
        }))
      return;
  }
  std::vector<bool> removed(all.size());
  reducer.remove_items(
      all.size(),
      [&](const Items& items) {
        std::vector<bool> gone = removed;
        for (const std::size_t item : items) gone[item] = true;
        std::vector<Choice> left;
        for (std::size_t i = 0; i < all.size(); ++i) {
          if (!gone[i]) left.push_back(all[i]);
        }
        return with(std::move(left));
      },
      [&](const Items& items) {
        for (const std::size_t item : items) removed[item] = true;
      });
}

/// Joining turns keeps the order of the rest. The fewest preemptions may need quite another.
void search_fewer_preemptions(Reducer& reducer) {
  constexpr std::uint32_t kMostPreemptions = 4;
  constexpr std::uint64_t kEffort = 16;
  if (reducer.runs_of_proof()) return;
  for (std::uint32_t count = 0;
       count < reducer.complexity().preemptions && count <= kMostPreemptions; ++count) {
    if (reducer.try_batch(
            reducer.sparse_batch(reducer.best().scenario, count, count == 0 ? 1 : kEffort)))
      return;
  }
}

}  // namespace stressmin
