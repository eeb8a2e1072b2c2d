#include "explain/cause/edges.hpp"

#include <algorithm>

#include "replay/divergence.hpp"
#include "trace/locks.hpp"

namespace stressmin {
namespace {

/// One edge may cost so many runs.
constexpr std::size_t kMostSlides = 24;

class Slider {
 public:
  Slider(Experiment& experiment, const IndexedRun& failing, std::size_t choice,
         std::uint32_t taken_over_at)
      : experiment_(experiment),
        failing_(failing),
        choice_(choice),
        region_(region_at(failing, taken_over_at)) {}

  std::optional<AtomicRegion> slide() {
    const auto onward = std::make_shared<Run>(run_onward());
    const std::uint32_t closing = slide_later(*onward);
    if (closing == kNone) return std::nullopt;
    std::uint32_t steps = 0;
    const std::uint32_t reached =
        failing_.own_after(failing_.next(region_.taken_over_at - 1), [&](const Event& event) {
          return ++steps > kStepsLookedAt || (event.kind == onward->events[closing].kind &&
                                              stack_hash_of(failing_.run(), event) ==
                                                  stack_hash_of(*onward, onward->events[closing]));
        });
    region_.edges = {slide_earlier(), reached};
    if (reached == kNone || steps > kStepsLookedAt) {
      experiment_.testbed().annotator.annotate(*onward);
      region_.edges->closing = closing;
      region_.edges->onward = onward;
    }
    return region_;
  }

 private:
  /// What the thread would have done next is not in the failing run, so it is left to run on.
  [[nodiscard]] Run run_onward() const {
    Plan plan = experiment_.plan();
    std::vector<Choice>& choices = std::get<strategy::Exact>(plan.schedule.strategy).choices;
    const std::uint64_t at = choices[choice_].step;
    choices.resize(choice_);
    plan.limits.events = at + kStepsLookedAt;
    plan.kept.spans = {
        {failing_.run().is_whole() ? 0 : at - std::min<std::uint64_t>(at, kStepsLookedAt),
         plan.limits.events}};
    return experiment_.testbed().executor.run(plan).run;
  }

  bool passes_if_moved_by(std::int64_t steps) {
    ++slides_;
    std::vector<Choice> choices = failing_.run().choices;
    choices[choice_].position += static_cast<std::uint64_t>(steps);
    return experiment_.passes_with(std::move(choices));
  }

  [[nodiscard]] bool may_slide() const { return slides_ < kMostSlides && !experiment_.is_spent(); }

  /// Returns whether the order of this step and the others' can matter. They may have waited
  /// because the thread had not taken it, so any synchronization can.
  [[nodiscard]] bool meets(Event event) const {
    if (!is_plain_access(event.kind))
      return !is_call_edge(event.kind) && event.kind != EventKind::clock;
    // A return is no event, so nothing conflicts with the use of a frame that has returned.
    if (failing_.run().failure->kind == FailureKind::memory &&
        event.address == failing_[failing_.size() - 1].address)
      return true;
    return !failing_.conflicts_of(event, region_.taken_over_at, region_.resumed_at).empty();
  }

  /// A thread that is left inside a lock which the others take only keeps them waiting.
  [[nodiscard]] bool is_contended(const Event& lock) const {
    return !failing_.uses_of(lock.address, region_.taken_over_at, region_.resumed_at).empty();
  }

  std::uint32_t slide_later(const Run& onward) {
    const std::uint32_t begin = event_numbered(onward, failing_.run().choices[choice_].step);
    std::vector<std::uint32_t> held;
    std::uint32_t first = kNone;  // of the steps that have been added since the last try
    slides_ = 0;
    for (std::uint32_t index = begin; index < onward.events.size() && may_slide(); ++index) {
      const Event& event = onward.events[index];
      if (event.thread != region_.thread) break;
      if (is_contended(event) || event.kind == EventKind::wait) follow_locks(onward, index, held);
      if (first == kNone && meets(event)) first = index;
      const bool is_last =
          index + 1 == onward.events.size() || onward.events[index + 1].thread != region_.thread;
      if (first == kNone || (!held.empty() && !is_last)) continue;
      if (passes_if_moved_by(index + 1 - begin)) return first;
      first = kNone;
    }
    return kNone;
  }

  std::uint32_t slide_earlier() {
    const std::uint32_t end = region_.taken_over_at;
    const std::uint32_t next = failing_.next(end - 1);
    const auto is_inside_a_lock = [&](std::uint32_t event) {
      return std::ranges::any_of(failing_.locks_at(event), [&](std::uint32_t lock) {
        const bool is_kept =
            failing_.lock_at(next == kNone ? end - 1 : next, failing_[lock].address) == lock;
        return !is_kept && is_contended(failing_[lock]);
      });
    };
    slides_ = 0;
    for (std::uint32_t index = end; index-- > 0 && end - index <= kStepsLookedAt && may_slide();) {
      const Event& event = failing_[index];
      if (event.thread != region_.thread) break;
      if (!meets(event) || is_lifecycle(event.kind) || is_inside_a_lock(index)) continue;
      // A thread that has just been given its turn cannot be left any earlier.
      const bool begins_turn = index == 0 || failing_[index - 1].thread != region_.thread;
      if (begins_turn || passes_if_moved_by(std::int64_t{index} - end)) return index;
    }
    return kNone;
  }

  Experiment& experiment_;
  const IndexedRun& failing_;
  std::size_t choice_;
  AtomicRegion region_;
  std::size_t slides_ = 0;
};

}  // namespace

std::vector<AtomicRegion> measure_regions(Experiment& experiment, const IndexedRun& failing) {
  const Run& run = failing.run();
  std::vector<AtomicRegion> regions;
  for (std::size_t choice = 0; choice < run.choices.size(); ++choice) {
    const std::uint32_t event = run.choices[choice].kind == Choice::Kind::preemption
                                    ? event_numbered(run, run.choices[choice].step)
                                    : kNone;
    if (event == kNone || event == 0 || experiment.is_spent()) continue;
    if (std::optional<AtomicRegion> region = Slider(experiment, failing, choice, event).slide())
      regions.push_back(std::move(*region));
  }
  return regions;
}

void record_disturbances(const Testbed& testbed, const Plan& plan, Run& failing) {
  KeptEvents kept = events_kept_in(failing);
  kept.since = kUnlimited;
  const IndexedRun indexed(failing);
  for (const Interruption& interruption : failing.interruptions) {
    const std::uint32_t taken_over = event_numbered(failing, interruption.taken_over_at);
    if (taken_over == kNone || taken_over == 0 || (indexed[taken_over].flags & kPreempts) == 0)
      continue;
    kept.since = std::min(kept.since, interruption.taken_over_at);
    std::uint32_t steps = 0;
    for (std::uint32_t index = taken_over - 1; index != kNone && ++steps <= kStepsLookedAt;
         index = indexed.previous(index)) {
      const Event& event = indexed[index];
      if (accesses_memory(event.kind) && std::ranges::count(kept.addresses, event.address) == 0)
        kept.addresses.push_back(event.address);
    }
  }
  if (kept.addresses.empty()) return;
  std::optional<Run> again =
      try_to_replay(testbed, plan.scenario, plan.limits, failing, std::move(kept));
  if (!again) return;
  testbed.annotator.annotate(*again);
  failing = std::move(*again);
}

}  // namespace stressmin
