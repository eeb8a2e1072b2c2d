#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "replay/plan/coverage_options.hpp"
#include "replay/plan/schedule.hpp"
#include "trace/limits.hpp"
#include "trace/scenario.hpp"

namespace stressmin {

/// How closely a run is analyzed. Each level includes those before it.
enum class AnalysisLevel : std::uint8_t {
  none,
  learn,    // which locations conflict
  check,    // the detectors
  profile,  // how often each thread passes each location
};

/// Which events a recorded run keeps. The others cost next to nothing, and can be got by a replay.
struct KeptEvents {
  /// The events with the numbers [begin, end).
  struct Span {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  std::vector<Span> spans = {{0, kMostEventsKept}};  // sorted by their beginnings
  /// The first few changes to each of these are kept too, from the event `since` on.
  std::vector<std::uint64_t> addresses;
  std::uint64_t since = 0;
  std::vector<LocationId> counted_places;  // sorted; the arrivals there are counted all the same
};

inline constexpr std::uint64_t kEventsKeptAtEachEnd = 1 << 14;

/// Returns the spans that keep all events of a run of this length, or if it is too long for that,
/// its beginning, its end, and what surrounds the interruptions.
KeptEvents events_to_keep(std::uint64_t events, std::span<const Interruption> interruptions = {});

/// Returns the spans that `run` has.
KeptEvents events_kept_in(const Run& run);

/// The atomic operations at one place act as if they had stronger orders, or a fence before them.
/// For the race detector, StackHash::any stands for all places.
struct Strengthening {
  StackHash place = StackHash::any;
  MemoryOrder order = MemoryOrder::relaxed;
  MemoryOrder failure_order = MemoryOrder::relaxed;
  MemoryOrder fence_before = MemoryOrder::relaxed;
  bool is_barrier = false;  // A seq_cst fence follows them.
};

/// All that a run depends on.
struct Plan {
  [[nodiscard]] bool checks_every_run() const {
    return limits.races_fail_test || races_order_threads || coverage_options.needs_races();
  }

  /// Returns how much of the run the analyses see. Each step takes about 100 bytes of memory.
  [[nodiscard]] std::uint64_t analyzed_steps() const {
    return checks_every_run() || !coverage_options.metrics.empty() ? 1 << 22 : 1 << 20;
  }

  Scenario scenario;
  Schedule schedule;
  Limits limits;
  bool mutates_picks = false;  // draw some of the listed picks afresh, from the scenario's seed
  AnalysisLevel analysis_level = AnalysisLevel::none;
  CoverageOptions coverage_options;
  /// A failure of a generated test then stands even if a serial order has it too.
  bool skips_linearizability_check = false;
  std::uint32_t environment_seed = 0;  // changes entropy, clocks and addresses, but no picks
  KeptEvents kept;
  /// The run is cut in its tail, if it has had so many threads. That is where one thread has joined
  /// all others, and goes on for longer than they have taken.
  std::uint32_t cuts_tail_after = kNone;
  std::uint64_t patience = 0;  // It puts the verdict of Limits::endless off by so many steps.
  /// A leap of the clock shows only so much later, except to a thread whose wait it ends.
  std::chrono::nanoseconds lag_of_leaps{};
  bool ends_at_first_spawn = false;  // It is cut there, in whichever process that comes.
  bool keeps_all_output = false;     // and not only its end
  std::vector<Strengthening> strengthenings;
  bool races_order_threads = false;  // A thread that races on a flag knows every store so far.
  /// The race detector takes compiler barriers for fences, and lets a load of a pointer acquire.
  bool trusts_processor = false;
  std::uint64_t sought_race = 0;  // Unless this is 0, only the race of these places fails the test.
};

}  // namespace stressmin
