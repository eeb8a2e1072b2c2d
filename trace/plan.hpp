#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/coverage.hpp"
#include "trace/lore.hpp"
#include "trace/scenario.hpp"
#include "trace/tuning.hpp"

namespace stressmin {

/// An event as a scheduler expects it.
struct Step {
  ThreadIndex thread = kMainThread;  // an index into Guide::threads
  CallTag call = CallTag::outside;
  Site site = Site::any;
  ThreadIndex woken = kNone;  // for a notify
  EventKind kind = EventKind::start;
  bool spurious = false;
  bool preempts = false;
};

/// A sequence of steps to follow: a whole trace, or the retained part of one.
struct Guide {
  std::vector<ThreadRecord> threads;
  std::vector<Step> steps;
};

/// One step for each event of the run, in order.
Guide guide_of(const Run& run);

enum class Strategy : std::uint8_t {
  random,  // switch at a rate that the seed chooses
  sparse,  // preempt `preemptions` times, at random among the first `length` steps
  serial,  // run each call whole: in the order of the guide, then in one that the seed chooses
  guided,  // follow the guide as closely as the program allows, straying `preemptions` times
  exact,   // make the `choices`, and leave all else to the default
  pct,
  pos,
  noise,
  urw,      // uniformly over the steps at the spots in `marks`, or over all if there are none
  path,     // without preemption, except that choice `a` of each mark takes option `b`
  ordered,  // the calls whose tags are the `a` of the marks, one by one, and no others
  window,   // serially, but for `preemptions` at the Site `a` of a mark, within `b` arrivals there
};

/// How closely a run is watched. Each level includes those before it.
enum class Scrutiny : std::uint8_t {
  none,
  learn,    // which spots conflict, and what each read saw
  check,    // the detectors
  profile,  // how often each thread passes each spot
};

inline constexpr std::uint32_t kDefaultLookahead = 5;

struct Schedule {
  Strategy strategy = Strategy::random;
  std::uint64_t seed = 0;
  std::uint64_t variant = 0;  // the run's number within its series
  Guide guide;
  std::uint32_t lookahead = kDefaultLookahead;
  std::uint32_t preemptions = 0;
  std::uint32_t length = 0;
  std::uint32_t synchronizations = 0;  // among those steps
  Lore lore;
  bool sifts = false;       // spend no choices on what the lore's sieve lets through
  std::vector<Mark> marks;  // Orderings, unless the strategy says otherwise
  Noise noise;
  std::vector<Choice> choices;
};

Schedule exact_schedule(const Run& run);

/// The schedule that leads a changed test or program along `run` best.
Schedule schedule_along(const Run& run);

/// Schedules with this many preemptions, for runs about as long as `model`.
Schedule sparse_schedule(const Run& model, std::uint32_t preemptions);

inline constexpr std::uint64_t kUnlimited = UINT64_MAX;

/// A run of up to so many steps is short: its strategy makes all of its choices, and no search cuts
/// it.
inline constexpr std::uint64_t kShortRun = 1 << 18;

/// A trace of up to so many events keeps all of them.
inline constexpr std::uint64_t kMostEventsKept = 1 << 19;

inline constexpr std::uint32_t kMaxLiveThreads = 8192;

struct Limits {
  /// In a generated test: how often time may jump, with no call beginning or ending, before the
  /// calls count as blocked. A class may have a thread that ticks for ever.
  [[nodiscard]] std::uint64_t idle_jumps() const {
    return std::min<std::uint64_t>(stall / 1000, 10'000);
  }

  /// The run is cut after so many steps.
  std::uint64_t events = kUnlimited;
  /// How many steps threads may spend yielding or sleeping, with nothing changing, before the run
  /// counts as a livelock. The search checks such a verdict with a far higher figure.
  std::uint64_t stall = 100'000;
  /// How long the test may go without reaching a hook.
  std::chrono::milliseconds watchdog{5'000};
  bool watchdog_fails_test = false;
  bool races_fail_test = false;
};

/// Which events a recorded run keeps. The others cost next to nothing.
struct Windows {
  /// The events with the numbers [begin, end).
  struct Span {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  std::vector<Span> spans = {{0, kMostEventsKept}};  // sorted by their beginnings
  /// The first few changes to each of these are kept too, from the event `since` on.
  std::vector<std::uint64_t> addresses;
  std::uint64_t since = 0;
};

/// All events of a run of this length, or if it is too long for that, its beginning, its end, and
/// what surrounds the interruptions.
Windows windows_for(std::uint64_t events, std::span<const Interruption> interruptions = {});

/// The windows that `run` has.
Windows windows_of(const Run& run);

/// All that a run depends on.
struct Plan {
  [[nodiscard]] bool checks_every_run() const {
    return limits.races_fail_test || gauges.needs_races();
  }

  /// How much of the run the analyses see. Each step takes about 100 bytes of memory.
  [[nodiscard]] std::uint64_t watched_steps() const {
    return checks_every_run() || !gauges.metrics.empty() ? 1 << 22 : 1 << 20;
  }

  Scenario scenario;
  Schedule schedule;
  Limits limits;
  bool mutates_picks = false;  // draw some of the listed picks afresh, from the scenario's seed
  Scrutiny scrutiny = Scrutiny::none;
  Gauges gauges;
  bool skips_trial = false;  // a generated test fails even where a serial order does too
  std::uint32_t chance = 0;  // changes entropy, clocks and addresses, but no picks
  Windows windows;
};

/// How one run of a series differs from the others.
struct Recipe {
  std::uint64_t seed = 0;
  std::uint64_t cut = kUnlimited;  // as Limits::events
  std::uint64_t turn = Pacing::kLongTurn;
  std::uint64_t pace = Pacing::kQuickPace;
  std::uint32_t first_mark = 0;  // in Series::marks
  std::uint32_t mark_count = 0;
  std::uint32_t scenario = kNone;  // in Series::scenarios
  std::uint32_t setting = kNone;   // in Series::settings
  Strategy strategy = Strategy::random;
  Scrutiny scrutiny = Scrutiny::none;
  bool sifts = false;
  bool swaps_heap_policy = false;
};

/// Many runs of one plan that differ only in their seeds, or as their recipes say, up to the first
/// that reaches the goal.
struct Series {
  enum class Goal : std::uint8_t {
    pass,
    pass_so_far,  // a pass or a cut
    failure,
    trouble,         // anything but a pass or a cut
    serial_trouble,  // the same, in a run where no two calls overlapped
    problem,         // trouble that is no failure; failures come back as sightings
  };

  Plan plan;
  Goal goal = Goal::trouble;
  std::uint64_t seed = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 1;
  bool vary_scenario = false;
  std::vector<Recipe> recipes;  // none, or one for each run from `first` on
  std::vector<Mark> marks;
  std::vector<Scenario> scenarios;
  std::vector<Setting> settings;
  std::uint64_t least_pace = 0;  // for the recipes

  /// Turns `plan` into the plan of run `number`.
  void select(std::uint64_t number);

  /// The same series, with only the runs [begin, end).
  [[nodiscard]] Series part(std::uint64_t begin, std::uint64_t end) const;
};

}  // namespace stressmin
