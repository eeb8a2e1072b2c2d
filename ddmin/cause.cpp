// Most failures have a window: one thread is preempted, others act, and it goes on from a state
// that is no longer true. The window's edges are found by sliding the preemption earlier and later
// until the run passes. The event in the middle is one of the others' that conflicts with an edge.
//
// A failure without a window is a plain matter of order. There the passing run is made to follow
// the failing one for as long as it still passes, and the first conflict that the two runs then
// settle differently is named.

#include "ddmin/cause.hpp"

#include <algorithm>

namespace stressmin {
namespace {

using Indices = std::vector<std::uint32_t>;

/// Bounds the runs that one edge may cost, and the events that are compared pair by pair.
constexpr std::size_t kMostSlides = 64;
constexpr std::size_t kMostCompared = 2000;
constexpr std::size_t kMostWindows = 4;

bool is_lock_traffic(const Event& event) {
  return event.kind == EventKind::lock || event.kind == EventKind::lock_shared ||
         event.kind == EventKind::unlock || event.kind == EventKind::reenter;
}

class Isolator {
 public:
  Isolator(Executor& executor, const Specimen& specimen, const Limits& limits)
      : executor_(executor),
        specimen_(specimen),
        failing_(specimen.failing),
        limits_(limits),
        whole_(guide_of(failing_)) {}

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

  std::optional<Cause> find_order() {
    Run closest = specimen_.passing;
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
    return executor_.run(
        {specimen_.scenario, {.strategy = Strategy::guided, .guide = std::move(guide)}, limits_});
  }

  std::optional<Run> passing_run(Guide guide) {
    Outcome outcome = run_along(std::move(guide));
    if (outcome.ending != Ending::passed) return std::nullopt;
    return std::move(outcome.run);
  }

  [[nodiscard]] Guide first_steps(std::size_t count) const {
    return {whole_.threads,
            {whole_.steps.begin(), whole_.steps.begin() + static_cast<std::ptrdiff_t>(count)}};
  }

  /// The failing run's first `count` steps, and then what the passing run has left.
  [[nodiscard]] Guide splice(std::size_t count) const {
    Guide guide = first_steps(count);
    const Guide rest = guide_of(specimen_.passing);
    const Indices twins = twins_of(specimen_.passing, failing_);
    for (std::size_t i = 0; i < rest.steps.size(); ++i) {
      const ThreadIndex part = index_of(failing_, rest.threads[rest.steps[i].thread].key);
      if (twins[i] < count || part == kNone) continue;
      guide.steps.push_back(rest.steps[i]);
      guide.steps.back().thread = part;
    }
    return guide;
  }

  /// Whether the order of this step and the others' can matter.
  [[nodiscard]] static bool meets(const Run& run, const Event& event) {
    if (!accesses_memory(event.kind))
      return event.kind > EventKind::label_end || event.kind == EventKind::spawn;
    return std::ranges::any_of(run.events,
                               [&](const Event& other) { return conflict(event, other); });
  }

  std::optional<Edge> slide_later(ThreadIndex thread, std::uint32_t at) {
    // What the thread would have done next is not in the failing run, so it is left to run on.
    const Run onward = run_along(first_steps(at)).run;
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
    }
    return std::nullopt;
  }

  /// The latest step of the thread that the others must come after for the run to fail.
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

  /// One of the thread's steps in [begin, end) and one of the others', scored by what they touch.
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
  const Specimen& specimen_;
  const Run& failing_;
  const Limits& limits_;
  Guide whole_;
};

}  // namespace

std::optional<Cause> isolate_cause(Executor& executor, const Specimen& specimen,
                                   const Limits& limits) {
  Isolator isolator(executor, specimen, limits);
  const std::vector<Event>& events = specimen.failing.events;
  std::optional<Cause> best;
  const auto steps_of = [](const Cause& cause) {
    return cause.events.size() + (cause.missing == kNone ? 0 : 1);
  };
  std::size_t windows = 0;
  for (std::uint32_t i = 1; i < events.size() && windows < kMostWindows && !executor.interrupted();
       ++i) {
    if ((events[i].flags & kPreempts) == 0) continue;
    ++windows;
    std::optional<Cause> cause = isolator.find_window(i);
    if (cause && (!best || steps_of(*cause) > steps_of(*best))) best = std::move(cause);
  }
  return best ? best : isolator.find_order();
}

}  // namespace stressmin
