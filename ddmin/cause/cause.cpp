// Most failures have a window: one thread is preempted, others act, and it goes on from a state
// that is no longer true. The window's edges are found by sliding the preemption earlier and later
// until the run passes. The event in the middle is one of the others' that conflicts with an edge.
//
// In a long run, each slide may cost a whole run. There only the later edge is found that way, by
// moving the choice of the preemption, and the earlier one is the last step that the others
// disturb.
//
// A failure without a window is a plain matter of order. There the passing run is made to follow
// the failing one for as long as it still passes, and the first conflict that the two runs then
// settle differently is named.

#include "ddmin/cause/cause.hpp"

#include <algorithm>
#include <unordered_map>

#include "replay/divergence.hpp"
#include "schedule/conflict.hpp"
#include "trace/event_identity.hpp"

namespace stressmin {
namespace {

using Indices = std::vector<std::uint32_t>;

/// Bounds the runs that one edge may cost, and the events that are compared pair by pair.
constexpr std::size_t kMostSlides = 64;
constexpr std::size_t kMostCompared = 2000;
constexpr std::size_t kMostWindows = 4;

/// How many steps before and after its preemption a thread of such a run is looked at.
constexpr std::uint32_t kStepsAroundAWindow = 256;

bool is_lock_traffic(const Event& event) {
  return event.kind == EventKind::lock || event.kind == EventKind::lock_shared ||
         event.kind == EventKind::unlock || event.kind == EventKind::reenter;
}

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
  for (std::uint32_t back = 1;
       back <= kStepsAroundAWindow && is_own(taken_over - back, interruption.taken_over_at - back);
       ++back)
    around.before.insert(around.before.begin(), taken_over - back);
  const std::uint32_t resumed = event_numbered(run, interruption.resumed_at);
  for (std::uint32_t on = 0; resumed != kNone && on < kStepsAroundAWindow &&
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

/// Records a long run again if its windows do not show what has disturbed an interrupted thread.
void record_disturbances(Executor& executor, TestCase& test_case, const Limits& limits) {
  const Run& run = test_case.failing;
  Windows windows = windows_of(run);
  windows.since = kUnlimited;
  for (const Interruption& interruption :
       std::span(run.interruptions).first(std::min(run.interruptions.size(), kMostWindows))) {
    const Surroundings around = surroundings_of(run, interruption);
    const auto changes_data = [&](std::uint32_t index) {
      return accesses_memory(run.events[index].kind) && modifies_object(run.events[index]);
    };
    if (around.after.empty() ||
        (run.failure->thread == kMainThread && std::ranges::any_of(around.others, changes_data)))
      continue;
    windows.since = std::min(windows.since, interruption.taken_over_at);
    for (const std::uint32_t index : around.before) {
      const Event& event = run.events[index];
      if (accesses_memory(event.kind) && std::ranges::count(windows.addresses, event.address) == 0)
        windows.addresses.push_back(event.address);
    }
  }
  if (windows.addresses.empty()) return;
  if (std::optional<Run> again =
          try_to_replay(executor, test_case.scenario, limits, run, std::move(windows)))
    test_case.failing = std::move(*again);
}

class CauseFinder {
 public:
  CauseFinder(Executor& executor, const ReductionOracle& oracle, const TestCase& test_case,
              const Limits& limits)
      : executor_(executor),
        oracle_(oracle),
        test_case_(test_case),
        failing_(test_case.failing),
        limits_(limits),
        whole_(failing_.is_whole() ? guide_of(failing_) : Guide()) {}

  /// `taken_over_at` is the event that takes over from the preempted thread.
  std::optional<Cause> find_window(std::uint32_t taken_over_at) {
    const ThreadIndex thread = failing_.events[taken_over_at - 1].thread;
    Indices others;
    std::uint32_t resumed_at = taken_over_at;
    for (; resumed_at < failing_.events.size() && failing_.events[resumed_at].thread != thread;
         ++resumed_at) {
      if (others.size() < kMostCompared) others.push_back(resumed_at);
    }
    std::optional<Edge> closing = slide_later(thread, taken_over_at);
    if (!closing) return std::nullopt;
    const std::optional<std::uint32_t> opening = slide_earlier(thread, taken_over_at, resumed_at);
    std::uint32_t last = twins_of(closing->passing, failing_)[closing->event];
    if (last != kNone) last = first_conflict_under(last, others);
    Event closer = last == kNone ? closing->passing.events[closing->event] : failing_.events[last];
    closer.thread = thread;
    const auto [first, middle] =
        choose_pair(opening.value_or(taken_over_at), taken_over_at, others, closer);
    if (middle == kNone) return std::nullopt;
    Cause cause{.events = {first, middle, last}, .missing = last == kNone ? closing->event : kNone};
    std::erase(cause.events, kNone);
    cause.passing = std::move(closing->passing);
    return cause;
  }

  /// Does the same in a long run. `choice` is the one that makes the interruption.
  std::optional<Cause> find_long_window(const Interruption& interruption, std::size_t choice) {
    const Surroundings around = surroundings_of(failing_, interruption);
    if (around.before.empty()) return std::nullopt;
    Indices offsets;  // how many further steps the thread may be given
    for (std::uint32_t offset = 0; offset < kStepsAroundAWindow; ++offset) {
      if (offset >= around.after.size() || meets(failing_, failing_.events[around.after[offset]]))
        offsets.push_back(offset + 1);
    }
    std::optional<Run> passing;
    std::size_t failing = 0;  // the offsets before this one are known to fail
    std::size_t passes = offsets.size();
    while (failing < passes) {
      const std::size_t tried =
          passing ? (failing + passes) / 2 : std::min(2 * failing, passes - 1);
      std::optional<Run> run = slide_choice(choice, offsets[tried], interruption);
      if (!run) {
        failing = tried + 1;
        continue;
      }
      passes = tried;
      passing = std::move(run);
    }
    if (!passing) return std::nullopt;
    const std::uint32_t offset = offsets[passes] - 1;
    const std::uint32_t edge = event_numbered(*passing, interruption.taken_over_at + offset);
    const ThreadIndex thread = failing_.events[around.before.back()].thread;
    if (edge == kNone || passing->events[edge].thread != thread) return std::nullopt;
    const bool is_reached = offset < around.after.size() &&
                            stack_hash_of(failing_, failing_.events[around.after[offset]]) ==
                                stack_hash_of(*passing, passing->events[edge]);
    const std::uint32_t last =
        is_reached ? first_conflict_under(around.after[offset], around.others) : kNone;
    const auto [first, middle] =
        choose_pair(around.before.front(), around.before.back() + 1, around.others,
                    is_reached ? failing_.events[last] : passing->events[edge]);
    if (middle == kNone) return std::nullopt;
    Cause cause{.events = {first, middle, last}, .missing = is_reached ? kNone : edge};
    std::erase(cause.events, kNone);
    cause.passing = std::move(*passing);
    return cause;
  }

  std::optional<Cause> find_order() {
    Run closest = test_case_.passing;
    std::size_t shared = 0;
    for (std::size_t beyond = failing_.events.size(); shared + 1 < beyond;) {
      const std::size_t middle = (shared + beyond) / 2;
      std::optional<Run> run = passing_run(splice(middle));
      (run ? shared : beyond) = middle;
      if (run) closest = std::move(*run);
    }
    const Indices in_passing = twins_of(failing_, closest);
    const Indices in_failing = twins_of(closest, failing_);
    const std::size_t end = std::min(failing_.events.size(), shared + kMostCompared);
    for (const bool locks_count : {false, true}) {
      for (auto early = static_cast<std::uint32_t>(shared); early < end; ++early) {
        const std::uint32_t twin = in_passing[early];
        if (twin == kNone || (!locks_count && is_lock_traffic(failing_.events[early]))) continue;
        for (std::uint32_t other = twin; other-- > 0 && twin - other < kMostCompared;) {
          if (in_failing[other] < early || !conflict(closest.events[other], closest.events[twin]))
            continue;
          if (in_failing[other] == kNone) return Cause{{early}, other, std::move(closest)};
          return Cause{{early, in_failing[other]}, kNone, std::move(closest)};
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// The nearest passing run in which the preempted thread gets further, and the step that does it.
  struct Edge {
    Run passing;
    std::uint32_t event;
  };

  Outcome run_along(Guide guide) {
    Plan plan{test_case_.scenario, {strategy::Guided{std::move(guide)}}, limits_};
    plan.windows.spans = {{0, kept_of_a_passing_run(failing_)}};
    return executor_.run(plan);
  }

  std::optional<Run> slide_choice(std::size_t choice, std::uint32_t steps,
                                  const Interruption& interruption) {
    Plan plan{test_case_.scenario, exact_schedule(failing_), limits_};
    std::get<strategy::Exact>(plan.schedule.strategy).choices[choice].position += steps;
    const std::uint64_t at = interruption.taken_over_at;
    constexpr std::uint64_t kShown = 8 * kStepsAroundAWindow;
    plan.windows.spans = {{at - std::min(at, kShown), at + kShown}};
    Outcome outcome = executor_.run(plan);
    return oracle_.passes(outcome) ? std::optional(std::move(outcome.run)) : std::nullopt;
  }

  std::optional<Run> passing_run(Guide guide) {
    Outcome outcome = run_along(std::move(guide));
    if (!oracle_.passes(outcome)) return std::nullopt;
    return std::move(outcome.run);
  }

  [[nodiscard]] Guide first_steps(std::size_t count) const {
    return {whole_.threads,
            {whole_.steps.begin(), whole_.steps.begin() + static_cast<std::ptrdiff_t>(count)}};
  }

  /// Returns the failing run's first `count` steps, and then what the passing run has left.
  [[nodiscard]] Guide splice(std::size_t count) const {
    Guide guide = first_steps(count);
    const Guide rest = guide_of(test_case_.passing);
    const Indices twins = twins_of(test_case_.passing, failing_);
    for (std::size_t i = 0; i < rest.steps.size(); ++i) {
      const ThreadIndex part = index_of(failing_, rest.threads[rest.steps[i].thread].key);
      if (twins[i] < count || part == kNone) continue;
      guide.steps.push_back(rest.steps[i]);
      guide.steps.back().thread = part;
    }
    return guide;
  }

  /// Returns whether the order of this step and the others' can matter.
  [[nodiscard]] static bool meets(const Run& run, const Event& event) {
    if (!accesses_memory(event.kind))
      return !is_structural(event.kind) || event.kind == EventKind::spawn;
    return std::ranges::any_of(run.events,
                               [&](const Event& other) { return conflict(event, other); });
  }

  /// Returns whether the event, of another run, is the step at which the thread is part of a
  /// deadlock.
  [[nodiscard]] bool is_in_cycle(ThreadIndex thread, const Run& run, const Event& event) const {
    return std::ranges::any_of(wait_cycle(*failing_.failure), [&](const Waiter* waiter) {
      return waiter->thread == thread && waiter->address == event.address &&
             waiter->call_stack != kNone &&
             failing_.call_stacks[waiter->call_stack].stack_hash == stack_hash_of(run, event);
    });
  }

  std::optional<Edge> slide_later(ThreadIndex thread, std::uint32_t at) {
    // What the thread would have done next is not in the failing run, so it is left to run on.
    Outcome uninterrupted = run_along(first_steps(at));
    const Run& onward = uninterrupted.run;
    const Guide onward_steps = guide_of(onward);
    std::size_t slides = 0;
    for (std::uint32_t end = at;
         end < onward.events.size() && onward.events[end].thread == thread && slides < kMostSlides;
         ++end) {
      if (!meets(onward, onward.events[end])) continue;
      ++slides;
      Guide guide = first_steps(at);
      guide.steps.insert(guide.steps.end(), onward_steps.steps.begin() + at,
                         onward_steps.steps.begin() + end + 1);
      std::size_t done = end + 1 - at;
      for (std::size_t i = at; i < whole_.steps.size(); ++i) {
        if (whole_.steps[i].thread == thread && done > 0) {
          --done;
        } else {
          guide.steps.push_back(whole_.steps[i]);
        }
      }
      std::optional<Run> run = passing_run(std::move(guide));
      if (run && end < run->events.size()) return Edge{std::move(*run), end};
      // In a loop, the threads only meet again one turn later. But with this lock taken, they
      // could not have met here.
      if (is_in_cycle(thread, onward, onward.events[end]) && oracle_.passes(uninterrupted))
        return Edge{std::move(uninterrupted.run), end};
    }
    return std::nullopt;
  }

  /// Returns the latest step of the thread that the others must come after for the run to fail.
  std::optional<std::uint32_t> slide_earlier(ThreadIndex thread, std::uint32_t at,
                                             std::uint32_t resumed_at) {
    std::size_t slides = 0;
    for (std::uint32_t begin = at;
         begin-- > 0 && failing_.events[begin].thread == thread && slides < kMostSlides;) {
      if (!meets(failing_, failing_.events[begin]) ||
          failing_.events[begin].kind == EventKind::spawn)
        continue;
      ++slides;
      Guide guide = whole_;
      std::rotate(guide.steps.begin() + begin, guide.steps.begin() + at,
                  guide.steps.begin() + resumed_at);
      if (passing_run(guide)) return begin;
      // The others may have been stopped by this very step, and can now run on.
      guide.steps.resize(begin + resumed_at - at);
      if (!failing_.failure->waiters.empty() && passing_run(std::move(guide))) return begin;
    }
    return std::nullopt;
  }

  /// If the edge is a lock, what matters is the first access under it that meets the others'.
  [[nodiscard]] std::uint32_t first_conflict_under(std::uint32_t edge,
                                                   const Indices& others) const {
    const std::vector<Event>& events = failing_.events;
    if (events[edge].kind != EventKind::lock && events[edge].kind != EventKind::lock_shared)
      return edge;
    for (std::uint32_t i = edge + 1; i < events.size() && i < edge + kMostCompared; ++i) {
      if (events[i].thread != events[edge].thread) continue;
      if (events[i].kind == EventKind::unlock) break;
      const auto meets_it = [&](std::uint32_t other) { return conflict(events[i], events[other]); };
      if (!is_lock_traffic(events[i]) && std::ranges::any_of(others, meets_it)) return i;
    }
    return edge;
  }

  /// Returns one of the thread's steps in [begin, end) and one of the others', scored by what they
  /// touch.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> choose_pair(std::uint32_t begin,
                                                                    std::uint32_t end,
                                                                    const Indices& others,
                                                                    const Event& closer) const {
    std::pair best(kNone, kNone);
    int best_score = 0;
    const auto weight = [](const Event& a, const Event& b) {
      if (!conflict(a, b)) return 0;
      return is_lock_traffic(a) ? 2 : 8;
    };
    // Latest first, so that among equals the window is the narrowest.
    Indices firsts;
    for (std::uint32_t first = end; first-- > begin && firsts.size() < kMostSlides;) {
      if (meets(failing_, failing_.events[first])) firsts.push_back(first);
    }
    if (firsts.empty()) firsts.push_back(kNone);
    for (const std::uint32_t other : others) {
      const Event& middle = failing_.events[other];
      const int alone = 2 * weight(middle, closer);  // that is the step which goes wrong
      for (const std::uint32_t first : firsts) {
        int score = alone + (first == kNone ? 0 : weight(failing_.events[first], middle));
        if (score > 0 && modifies_object(middle)) ++score;
        if (score <= best_score) continue;
        best_score = score;
        best = {first, other};
      }
    }
    return best;
  }

  Executor& executor_;
  const ReductionOracle& oracle_;
  const TestCase& test_case_;
  const Run& failing_;
  const Limits& limits_;
  Guide whole_;
};

}  // namespace

std::optional<Cause> find_cause(Executor& executor, const ReductionOracle& oracle,
                                TestCase& test_case, const Limits& limits) {
  if (!test_case.failing.is_whole()) record_disturbances(executor, test_case, limits);
  const Run& run = test_case.failing;
  CauseFinder finder(executor, oracle, test_case, limits);
  std::optional<Cause> best;
  const auto steps_of = [](const Cause& cause) {
    return cause.events.size() + (cause.missing == kNone ? 0 : 1);
  };
  const auto offer = [&](std::optional<Cause> cause) {
    if (cause && (!best || steps_of(*cause) > steps_of(*best))) best = std::move(cause);
  };
  std::size_t windows = 0;
  if (run.totals.events > kLongestToGuide) {
    for (std::size_t choice = 0;
         choice < run.choices.size() && windows < std::min(run.interruptions.size(), kMostWindows);
         ++choice) {
      if (run.choices[choice].kind == Choice::Kind::preemption)
        offer(finder.find_long_window(run.interruptions[windows++], choice));
    }
  } else {
    // Preemptions come first, since most yields are only those of a waiting loop.
    for (const bool preempts : {true, false}) {
      for (std::uint32_t i = 1; i < run.events.size() && windows < kMostWindows; ++i) {
        if (!interrupts(run, i) || ((run.events[i].flags & kPreempts) != 0) != preempts) continue;
        ++windows;
        offer(finder.find_window(i));
      }
      if (best) break;
    }
  }
  if (!best && run.totals.events <= kShortRun) best = finder.find_order();
  // A run that was stopped may have been taken for one that fails.
  return executor.is_out_of_time() ? std::nullopt : best;
}

}  // namespace stressmin
