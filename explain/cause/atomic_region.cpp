// The edges of an atomic region are found by sliding its interruption earlier and later until the
// run passes. In a long run, each slide may cost a whole run. There only the later edge is found,
// by moving the choice that makes the preemption.

#include "explain/cause/atomic_region.hpp"

#include <algorithm>
#include <unordered_map>

#include "replay/conflict.hpp"
#include "replay/divergence.hpp"
#include "trace/event_identity.hpp"

namespace stressmin {
namespace {

using Indices = std::vector<std::uint32_t>;

/// These bound the runs that one edge may cost, and the events that are compared pair by pair.
constexpr std::size_t kMostSlides = 64;
constexpr std::size_t kMostCompared = 2000;
constexpr std::size_t kMostAtomicRegions = 4;

/// In a long run, so many steps of a thread are looked at before and after its preemption.
constexpr std::uint32_t kStepsAroundAnAtomicRegion = 256;

/// The kept events around an interruption.
struct Surroundings {
  Indices before;  // the interrupted thread's last steps
  Indices after;   // its first ones when it goes on
  Indices others;  // those in between that conflict with any of these
};

Surroundings surroundings_of(const Run& run, const Interruption& interruption) {
  Surroundings around;
  const std::uint32_t taken_over = event_numbered(run, interruption.taken_over_at);
  if (taken_over == kNone || !interrupts(run, taken_over)) return around;
  const ThreadIndex thread = run.events[taken_over - 1].thread;
  const auto is_own = [&](std::uint32_t index, std::uint64_t number) {
    return index < run.events.size() && run.events[index].thread == thread &&
           number_of(run, index) == number;
  };
  for (std::uint32_t back = 1; back <= kStepsAroundAnAtomicRegion &&
                               is_own(taken_over - back, interruption.taken_over_at - back);
       ++back)
    around.before.insert(around.before.begin(), taken_over - back);
  const std::uint32_t resumed = event_numbered(run, interruption.resumed_at);
  for (std::uint32_t on = 0; resumed != kNone && on < kStepsAroundAnAtomicRegion &&
                             is_own(resumed + on, interruption.resumed_at + on);
       ++on)
    around.after.push_back(resumed + on);
  std::unordered_map<std::uint64_t, std::uint32_t> hits;  // by address
  for (const Indices* own : {&around.before, &around.after}) {
    for (const std::uint32_t index : *own) hits[run.events[index].address];
  }
  // A thread that never went on has shown nothing of what it would have touched.
  const std::size_t end = std::min<std::size_t>(resumed, run.events.size());
  constexpr std::uint32_t kMostHits = 16;
  for (std::uint32_t index = taken_over; index < end; ++index) {
    const auto hit = hits.find(run.events[index].address);
    const bool is_last = resumed == kNone && end - index <= kMostCompared;
    if (has_object(run.events[index].kind) &&
        (is_last || (hit != hits.end() && hit->second++ < kMostHits)))
      around.others.push_back(index);
  }
  return around;
}

/// Returns whether the order of this step and the others' can matter.
bool meets(const Run& run, const Event& event) {
  if (!accesses_memory(event.kind))
    return !is_structural(event.kind) || event.kind == EventKind::spawn;
  // A return is no event, so nothing conflicts with the use of a frame that has returned.
  if (run.failure && run.failure->kind == FailureKind::memory &&
      event.address == run.events.back().address)
    return true;
  return std::ranges::any_of(run.events,
                             [&](const Event& other) { return conflict(event, other); });
}

class Slider {
 public:
  explicit Slider(const Investigation& investigation)
      : investigation_(investigation),
        failing_(investigation.failing),
        whole_(failing_.is_whole() ? guide_of(failing_) : Guide()) {}

  std::optional<AtomicRegion> slide(std::uint32_t taken_over_at) {
    if (!may_slide(0)) return std::nullopt;
    AtomicRegion edges = atomic_region_at(taken_over_at);
    if (!slide_later(edges)) return std::nullopt;
    edges.closing_in_failing = twins_of(*edges.passing, failing_)[edges.closing];
    edges.opening = slide_earlier(edges);
    return edges;
  }

  /// Does the same in a long run. `choice` is the one that makes the interruption.
  std::optional<AtomicRegion> slide_choice(const Interruption& interruption, std::size_t choice) {
    const Surroundings around = surroundings_of(failing_, interruption);
    if (around.before.empty()) return std::nullopt;
    AtomicRegion edges = atomic_region_at(around.before.back() + 1);
    Indices offsets;  // how many further steps the thread may be given
    for (std::uint32_t offset = 0; offset < kStepsAroundAnAtomicRegion; ++offset) {
      if (offset >= around.after.size() || meets(failing_, failing_.events[around.after[offset]]))
        offsets.push_back(offset + 1);
    }
    std::size_t failing = 0;  // the offsets before this one are known to fail
    std::size_t passes = offsets.size();
    while (failing < passes) {
      const std::size_t tried =
          edges.passing ? (failing + passes) / 2 : std::min(2 * failing, passes - 1);
      std::shared_ptr<Run> run =
          passing_run_with_later_choice(choice, offsets[tried], interruption);
      if (!run) {
        failing = tried + 1;
        continue;
      }
      passes = tried;
      edges.passing = std::move(run);
    }
    if (!edges.passing) return std::nullopt;

    const Run& passing = *edges.passing;
    const std::uint32_t offset = offsets[passes] - 1;
    edges.closing = event_numbered(passing, interruption.taken_over_at + offset);
    if (edges.closing == kNone || passing.events[edges.closing].thread != edges.thread)
      return std::nullopt;
    if (offset < around.after.size() &&
        stack_hash_of(failing_, failing_.events[around.after[offset]]) ==
            stack_hash_of(passing, passing.events[edges.closing]))
      edges.closing_in_failing = around.after[offset];
    return edges;
  }

 private:
  [[nodiscard]] bool may_slide(std::size_t slides) const {
    return slides < kMostSlides && !investigation_.testbed.time.is_up();
  }

  [[nodiscard]] AtomicRegion atomic_region_at(std::uint32_t taken_over_at) const {
    const ThreadIndex thread = failing_.events[taken_over_at - 1].thread;
    const auto resumed =
        std::find_if(failing_.events.begin() + taken_over_at, failing_.events.end(),
                     [&](const Event& event) { return event.thread == thread; });
    return {thread, taken_over_at, static_cast<std::uint32_t>(resumed - failing_.events.begin())};
  }

  [[nodiscard]] std::shared_ptr<Run> passing_run_with_later_choice(
      std::size_t choice, std::uint32_t steps, const Interruption& interruption) const {
    Plan plan{investigation_.scenario, exact_schedule(failing_), investigation_.limits};
    std::get<strategy::Exact>(plan.schedule.strategy).choices[choice].position += steps;
    const std::uint64_t at = interruption.taken_over_at;
    constexpr std::uint64_t kShown = 8 * kStepsAroundAnAtomicRegion;
    plan.kept.spans = {{at - std::min(at, kShown), at + kShown}};
    Outcome outcome = investigation_.testbed.executor.run(plan);
    return investigation_.passes(outcome) ? std::make_shared<Run>(std::move(outcome.run)) : nullptr;
  }

  [[nodiscard]] Guide first_steps(std::size_t count) const {
    return {whole_.threads,
            {whole_.steps.begin(), whole_.steps.begin() + static_cast<std::ptrdiff_t>(count)}};
  }

  bool slide_later(AtomicRegion& edges) const {
    // What the thread would have done next is not in the failing run, so it is left to run on.
    const std::uint32_t at = edges.taken_over_at;
    const Run onward = investigation_.run_along(first_steps(at)).run;
    const Guide onward_steps = guide_of(onward);
    std::size_t slides = 0;
    for (std::uint32_t end = at; end < onward.events.size() &&
                                 onward.events[end].thread == edges.thread && may_slide(slides);
         ++end) {
      if (!meets(onward, onward.events[end]) && !meets(failing_, onward.events[end])) continue;
      ++slides;
      Guide guide = first_steps(at);
      guide.steps.insert(guide.steps.end(), onward_steps.steps.begin() + at,
                         onward_steps.steps.begin() + end + 1);
      std::size_t done = end + 1 - at;
      for (std::size_t i = at; i < whole_.steps.size(); ++i) {
        if (whole_.steps[i].thread == edges.thread && done > 0) {
          --done;
        } else {
          guide.steps.push_back(whole_.steps[i]);
        }
      }
      edges.passing = investigation_.passing_run(std::move(guide));
      edges.closing = end;
      if (edges.passing && end < edges.passing->events.size()) return true;
    }
    return false;
  }

  /// Returns the latest step of the thread that the others must come after for the run to fail, or
  /// kNone.
  [[nodiscard]] std::uint32_t slide_earlier(const AtomicRegion& edges) const {
    const std::uint32_t at = edges.taken_over_at;
    std::size_t slides = 0;
    for (std::uint32_t begin = at;
         begin-- > 0 && failing_.events[begin].thread == edges.thread && may_slide(slides);) {
      if (!meets(failing_, failing_.events[begin]) ||
          failing_.events[begin].kind == EventKind::spawn)
        continue;
      ++slides;
      Guide guide = whole_;
      std::rotate(guide.steps.begin() + begin, guide.steps.begin() + at,
                  guide.steps.begin() + edges.resumed_at);
      if (investigation_.passing_run(guide)) return begin;
      // The others may have been stopped by this very step, and can now run on.
      guide.steps.resize(begin + edges.resumed_at - at);
      if (!failing_.failure->waiters.empty() && investigation_.passing_run(std::move(guide)))
        return begin;
    }
    return kNone;
  }

  const Investigation& investigation_;
  const Run& failing_;
  Guide whole_;
};

}  // namespace

void record_disturbances(const Testbed& testbed, TestCase& test_case, const Limits& limits) {
  const Run& run = test_case.failing;
  KeptEvents kept = events_kept_in(run);
  kept.since = kUnlimited;
  for (const Interruption& interruption :
       std::span(run.interruptions).first(std::min(run.interruptions.size(), kMostAtomicRegions))) {
    const Surroundings around = surroundings_of(run, interruption);
    const auto changes_data = [&](std::uint32_t index) {
      return accesses_memory(run.events[index].kind) && modifies_object(run.events[index]);
    };
    if (around.after.empty() ||
        (run.failure->thread == kMainThread && std::ranges::any_of(around.others, changes_data)))
      continue;
    kept.since = std::min(kept.since, interruption.taken_over_at);
    for (const std::uint32_t index : around.before) {
      const Event& event = run.events[index];
      if (accesses_memory(event.kind) && std::ranges::count(kept.addresses, event.address) == 0)
        kept.addresses.push_back(event.address);
    }
  }
  if (kept.addresses.empty()) return;
  if (std::optional<Run> again =
          try_to_replay(testbed, test_case.scenario, limits, run, std::move(kept)))
    test_case.failing = std::move(*again);
}

std::vector<AtomicRegion> find_atomic_region(const Investigation& investigation) {
  const Run& run = investigation.failing;
  Slider slider(investigation);
  std::vector<AtomicRegion> found;
  std::size_t tried = 0;
  const auto keep = [&](std::optional<AtomicRegion> edges) {
    ++tried;
    if (edges) found.push_back(std::move(*edges));
  };
  if (run.totals.events > kLongestToGuide) {
    for (std::size_t choice = 0; choice < run.choices.size() &&
                                 tried < std::min(run.interruptions.size(), kMostAtomicRegions);
         ++choice) {
      if (run.choices[choice].kind == Choice::Kind::preemption)
        keep(slider.slide_choice(run.interruptions[tried], choice));
    }
    return found;
  }
  // Preemptions come first, since most yields are only those of a waiting loop.
  for (const bool preempts : {true, false}) {
    for (std::uint32_t i = 1; i < run.events.size() && tried < kMostAtomicRegions; ++i) {
      if (interrupts(run, i) && ((run.events[i].flags & kPreempts) != 0) == preempts)
        keep(slider.slide(i));
    }
    if (!found.empty()) break;
  }
  return found;
}

}  // namespace stressmin
