// The pass that takes preemptions out of the best run, and keeps the rest of its schedule.

#include <algorithm>
#include <bit>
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

/// Leaves out each half of the choices, then each quarter, and so on. The others stay at the same
/// steps of their threads. The halves come last to first, since a change shifts all that follows.
void remove_choices(Reducer& reducer) {
  for (std::size_t size = std::bit_floor(reducer.best().failing.choices.size());
       size > 0 && !reducer.must_stop();) {
    const std::vector<Choice> all = reducer.best().failing.choices;
    const std::size_t parts = (all.size() + size - 1) / size;
    const auto without = [&](std::size_t part) {
      const std::span rest = std::span(all).first(all.size() - part * size);
      std::vector<Choice> left(
          rest.begin(), rest.end() - static_cast<std::ptrdiff_t>(std::min(size, rest.size())));
      left.insert(left.end(), all.end() - static_cast<std::ptrdiff_t>(part * size), all.end());
      return Candidate{reducer.best().scenario, {}, std::move(left)};
    };
    if (parts < 2 || !reducer.try_first(parts, without)) size /= 2;
  }
}

}  // namespace

void remove_preemptions(Reducer& reducer) {
  remove_choices(reducer);
  for (const Join join : {Join::early, Join::late}) {
    if (reducer.best().failing.is_whole() && !reducer.must_stop()) remove_by_joining(reducer, join);
  }
}

}  // namespace stressmin
