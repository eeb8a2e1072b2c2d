#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "trace/scenario.hpp"

namespace stressmin {

/// An event as a scheduler expects it.
struct Step {
  ThreadIndex thread = kMainThread;  // an index into Guide::threads
  CallTag call = CallTag::outside;
  Site site = Site::any;
  ThreadIndex woken = kNone;  // for a notify
  EventKind kind = EventKind::start;
  bool spurious = false;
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
  exact,   // follow the guide, or say where the program left it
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
  std::uint32_t synchronizations = 0;  // how many of those steps are no plain read or write
};

/// Schedules with this many preemptions, for runs about as long as `model`.
Schedule sparse_schedule(const Run& model, std::uint32_t preemptions);

inline constexpr std::uint64_t kMaxEvents = 30'000'000;
inline constexpr std::uint32_t kMaxLiveThreads = 8192;

struct Limits {
  std::uint64_t events = kMaxEvents;
  /// How many steps threads may spend yielding or sleeping, with nothing changing, before the run
  /// counts as a livelock. The search checks such a verdict with a far higher figure.
  std::uint64_t stall = 100'000;
  /// How long the test may go without reaching a hook.
  std::chrono::milliseconds watchdog{5'000};
  bool watchdog_fails_test = false;
};

/// All that a run depends on.
struct Plan {
  Scenario scenario;
  Schedule schedule;
  Limits limits;
  bool mutates_picks = false;  // draw some of the listed picks afresh, from the scenario's seed
};

/// Many runs of one plan that differ only in their seeds, up to the first that reaches the goal.
struct Series {
  enum class Goal : std::uint8_t {
    pass,
    trouble,         // anything but a pass
    serial_trouble,  // the same, in a run where no two calls overlapped
  };

  Plan plan;
  Goal goal = Goal::trouble;
  std::uint64_t seed = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 1;
  bool vary_scenario = false;

  /// Turns `plan` into the plan of run `number`.
  void select(std::uint64_t number);
};

}  // namespace stressmin
