// A fault often lies on a path that only failing runs take, and may show long after it. This
// compares the places of the failing run with those of several passing ones. Where a thread comes
// to a new place, the read that has sent it there is the last step of a hypothesis.

#include <algorithm>
#include <unordered_set>

#include "explain/cause/hypothesis.hpp"
#include "replay/conflict.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kPassingRunsCompared = 8;
constexpr std::uint64_t kRunsTriedForOnePassing = 16;
constexpr std::size_t kMostDepartures = 3;

/// The read that decides a branch is among so many of the thread's steps before it.
constexpr std::uint32_t kStepsBeforeADeparture = 64;

std::unordered_set<StackHash> places_of_passing_runs(const Investigation& investigation) {
  std::unordered_set<StackHash> places;
  const auto add = [&](const Run& run) {
    for (const Event& event : run.events) places.insert(stack_hash_of(run, event));
  };
  add(investigation.passing);
  for (std::size_t seed = 0; seed < kPassingRunsCompared; ++seed) {
    const Sampler sampler = seed % 2 == 0 ? Sampler::random : Sampler::pos;
    Batch batch{
        .plan = {investigation.scenario, {strategy::Sampled{sampler}}, investigation.limits},
        .goal = Batch::Goal::pass,
        .seed = seed,
        .count = kRunsTriedForOnePassing};
    const std::optional<std::uint64_t> passing =
        investigation.testbed.executor.run_batch(batch).reached;
    if (!passing) continue;
    batch.select(*passing);
    add(investigation.testbed.executor.run(batch.plan).run);
  }
  return places;
}

/// Returns a read of the thread, a change by another, and the read before `departure` that has seen
/// the change. Returns nothing if there are no such steps.
std::vector<CriticalStep> steps_leading_to(const Run& run, std::uint32_t departure) {
  const ThreadIndex thread = run.events[departure].thread;
  const auto is_own = [&](const Event& event) { return event.thread == thread; };
  std::uint32_t read = departure;
  for (std::uint32_t steps = 0; steps < kStepsBeforeADeparture; ++steps) {
    read = last_before(run, read, is_own);
    if (read == kNone) break;
    const Event& seen = run.events[read];
    if (!accesses_memory(seen.kind) || !only_reads(seen.kind)) continue;
    const auto is_own_use = [&](const Event& event) {
      return is_own(event) && event.address == seen.address && accesses_memory(event.kind);
    };
    const std::uint32_t change = last_before(
        run, read, [&](const Event& event) { return is_own_use(event) || conflict(event, seen); });
    if (change == kNone || is_own(run.events[change])) continue;
    const std::uint32_t first = last_before(run, change, is_own_use);
    if (first == kNone) continue;
    return {step_at(run, first), step_at(run, change), step_at(run, read)};
  }
  return {};
}

}  // namespace

Hypotheses propose_from_rare_code(const Investigation& investigation) {
  const Run& run = investigation.failing;
  if (!run.is_whole() || run.totals.events > kLongestToGuide) return {};
  const std::unordered_set<StackHash> known = places_of_passing_runs(investigation);
  Hypotheses hypotheses;
  std::vector<bool> has_departed(run.threads.size());
  for (std::uint32_t index = 0; index < run.events.size() && hypotheses.size() < kMostDepartures;
       ++index) {
    const Event& event = run.events[index];
    const bool is_new = !known.contains(stack_hash_of(run, event));
    const bool departs = is_new && !has_departed[event.thread];
    has_departed[event.thread] = is_new;
    std::vector<CriticalStep> steps =
        departs ? steps_leading_to(run, index) : std::vector<CriticalStep>();
    if (steps.empty()) continue;
    const BugPattern pattern = pattern_of(run, steps);
    hypotheses.push_back({.ordering = {std::move(steps), pattern}});
  }
  return hypotheses;
}

}  // namespace stressmin
