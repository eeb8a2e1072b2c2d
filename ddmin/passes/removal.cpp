// Passes that remove threads and calls.

#include <algorithm>

#include "ddmin/passes/passes.hpp"

namespace stressmin {
namespace {

/// Up to this many calls every pair is tried, and beyond it only neighbours.
constexpr std::size_t kMostCallsForAllPairs = 12;

std::vector<Edit> call_pairs(const std::vector<PlacedCall>& calls) {
  std::vector<Edit> pairs;
  for (auto first = calls.begin(); first != calls.end(); ++first) {
    for (auto second = first + 1; second != calls.end(); ++second) {
      const bool next_of_thread = second->thread == first->thread;
      const bool few = calls.size() <= kMostCallsForAllPairs;
      if (few || next_of_thread || second == first + 1)
        pairs.push_back({.calls = {first->id, second->id}});
      if (!few && next_of_thread) break;
    }
  }
  return pairs;
}

/// Partners tend to be half the list apart, or else neighbours, so those distances come first.
std::vector<Edit> thread_pairs(const std::vector<ThreadRecord>& threads) {
  constexpr std::size_t kMostPairs = 128;
  std::vector<Edit> pairs;
  for (std::size_t round = 0; round < threads.size() && threads.size() > 2; ++round) {
    const std::size_t distance = round == 0 ? threads.size() / 2 : round;
    for (std::size_t i = 0; i + distance < threads.size() && pairs.size() < kMostPairs; ++i) {
      pairs.push_back({.threads = {threads[i].key, threads[i + distance].key}});
    }
  }
  return pairs;
}

template <class T>
std::vector<T> random_part(std::vector<T> items, Random& random) {
  for (std::size_t i = items.size(); i > 1; --i) {
    std::swap(items[i - 1], items[random.below(static_cast<std::uint32_t>(i))]);
  }
  if (!items.empty()) items.resize(1 + random.below(static_cast<std::uint32_t>(items.size())));
  return items;
}

}  // namespace

void remove_threads(Reducer& reducer) {
  if (reducer.best().failing.threads.size() > kMaxLiveThreads) return;
  const std::vector<ThreadRecord> threads = reducer.best().threads();
  reducer.remove_items(threads.size(), [&](const Items& items) {
    Edit edit;
    for (const std::size_t item : items) edit.threads.push_back(threads[item].key);
    return apply(reducer.best(), edit);
  });
}

void remove_calls(Reducer& reducer) {
  // In the order of time, the calls after the fault are one stretch, and go in a few steps.
  const std::vector<PlacedCall> calls = reducer.best().calls();
  reducer.remove_items(calls.size(), [&](const Items& items) {
    Edit edit;
    for (const std::size_t item : items) edit.calls.push_back(calls[item].id);
    return apply(reducer.best(), edit);
  });
}

/// A push often cannot go without its pop, nor a producer without a consumer.
void remove_pairs(Reducer& reducer) {
  // Those that have missed once are likely to miss again, so they come last.
  for (std::size_t first = 0;;) {
    const std::vector<Edit> pairs = call_pairs(reducer.best().calls());
    const std::optional<std::size_t> taken = reducer.try_first(pairs.size(), [&](std::size_t i) {
      return apply(reducer.best(), pairs[(first + i) % pairs.size()]);
    });
    if (!taken) break;
    first = (first + *taken) % pairs.size();
  }
  while (reducer.try_edits(thread_pairs(reducer.best().threads()))) {
  }
}

/// The baseline of the minimizer paper's section 7.2. Half of the candidates go to threads.
void remove_at_random(Reducer& reducer, std::uint64_t candidates, std::uint64_t seed) {
  Random random(seed);
  for (std::uint64_t attempt = 0; attempt < candidates && !reducer.must_stop(); ++attempt) {
    std::vector<ThreadKey> threads;
    for (const ThreadRecord& thread : reducer.best().threads()) threads.push_back(thread.key);
    Edit edit{.threads = random_part(threads, random)};
    if (2 * attempt >= candidates && !edit.threads.empty()) {
      for (const PlacedCall& call : reducer.best().calls()) {
        if (call.thread == edit.threads.front()) edit.calls.push_back(call.id);
      }
      edit = {.calls = random_part(edit.calls, random)};
    }
    reducer.try_edits({&edit, 1});
  }
}

}  // namespace stressmin
