#include "search/mutate/survey.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace stressmin {
namespace {

/// Returns the addresses that several threads use, and that some thread changes.
std::unordered_set<std::uint64_t> shared_data_of(const Run& run) {
  struct Use {
    ThreadIndex thread;
    bool is_shared = false;
    bool is_changed = false;
  };
  std::unordered_map<std::uint64_t, Use> uses;
  std::unordered_set<std::uint64_t> shared;
  for (const Event& event : run.events) {
    if (!accesses_memory(event.kind)) continue;
    Use& use = uses.try_emplace(event.address, Use{event.thread}).first->second;
    use.is_shared |= use.thread != event.thread;
    use.is_changed |= modifies_object(event);
    if (use.is_shared && use.is_changed) shared.insert(event.address);
  }
  return shared;
}

/// A lock that a thread holds, and how the function that has taken it has used shared data since.
struct CriticalSection {
  enum class Use : std::uint8_t { none, read, write };

  /// Returns whether the section could be split before this line.
  bool note(std::uint32_t at, Use use) {
    if (std::exchange(line, at) != at) before_line = so_far;
    so_far = std::max(so_far, use);
    return before_line != Use::none && so_far == Use::write;
  }

  std::uint64_t lock;
  const SourceLine* taken_at;
  std::uint32_t line = 0;
  Use before_line = Use::none;
  Use so_far = Use::none;
};

std::set<FileLine> splits_of(const Run& run, const Wrappers& wrappers) {
  using Use = CriticalSection::Use;
  const std::unordered_set<std::uint64_t> shared = shared_data_of(run);
  std::vector<std::vector<CriticalSection>> sections(run.threads.size());
  std::set<FileLine> splits;
  for (const Event& event : run.events) {
    if (event.call_stack == kNone) continue;
    const CallStack& stack = run.call_stacks[event.call_stack];
    std::vector<CriticalSection>& open = sections[event.thread];
    const auto own =
        std::ranges::find(open.rbegin(), open.rend(), event.address, &CriticalSection::lock);
    if (takes_lock(event.kind) && (event.flags & kFailed) == 0 && !stack.source.empty()) {
      open.push_back({event.address, wrappers.callers_of(stack, event.kind).data()});
    } else if (event.kind == EventKind::unlock && own != open.rend()) {
      open.erase(std::next(own).base());
    } else if (event.kind == EventKind::reenter && own != open.rend()) {
      *own = {own->lock, own->taken_at};
    } else if (accesses_memory(event.kind) && !open.empty() && shared.contains(event.address)) {
      const SourceLine& taken_at = *open.back().taken_at;
      const auto frame = std::ranges::find(stack.source, taken_at.function, &SourceLine::function);
      if (frame != stack.source.end() && frame->file == taken_at.file &&
          open.back().note(frame->line, modifies_object(event) ? Use::write : Use::read))
        splits.insert({frame->file, frame->line});
    }
  }
  return splits;
}

}  // namespace

void Survey::add(Survey more) {
  if (more.modules.size() > modules.size()) modules = std::move(more.modules);
  arrivals.insert(arrivals.end(), more.arrivals.begin(), more.arrivals.end());
  wrappers.merge(more.wrappers);
  workers.merge(more.workers);
  splits.merge(more.splits);
  longest = std::max(longest, more.longest);
}

Survey survey_recorded_runs(const Testbed& testbed, Plan plan) {
  Survey survey;
  plan.limits.events = kMostEventsKept;
  for (const Strategy& each : {Strategy(strategy::Exact()), Strategy(strategy::Sampled())}) {
    plan.schedule = {each};
    Outcome outcome = testbed.executor.run(plan);
    testbed.annotator.resolve(outcome.run);
    const Wrappers wrappers(outcome.run);
    survey.add({.modules = outcome.run.modules,
                .wrappers = wrappers.functions(),
                .workers = wrappers.workers(),
                .splits = splits_of(outcome.run, wrappers),
                .longest = outcome.ending == Ending::passed ? outcome.length : 0});
  }
  // Whether a thread comes to a wait depends on the schedule, so a short test gets further runs.
  constexpr std::uint64_t kMostFurtherRuns = 32;
  if (const std::uint64_t runs = std::min(kShortRun / (survey.longest + 1), kMostFurtherRuns);
      survey.longest != 0 && runs != 0)
    testbed.executor.run_batch({.plan = plan, .goal = Batch::Goal::problem, .count = runs});
  return survey;
}

}  // namespace stressmin
