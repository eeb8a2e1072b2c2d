#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "cli/session/settings.hpp"
#include "ddmin/reduce.hpp"
#include "search/known/suppressions.hpp"
#include "search/planners/planner.hpp"

namespace stressmin {

/// A thread on a busy machine often loses its core for this long.
inline constexpr std::chrono::milliseconds kDefaultStall{20};

/// What the user has asked of a session. The defaults are those of the command line, except `jobs`.
struct SessionOptions {
  std::optional<std::string> test;   // the only STRESS_TEST to search
  std::optional<std::string> check;  // the stressmin::check that has asked for this session
  std::optional<std::uint64_t> seed;
  std::uint32_t jobs = 1;

  // These are for a search.
  std::optional<std::uint64_t> runs;
  std::optional<std::chrono::nanoseconds> time;
  NondeterminismOptions nondeterminism;
  Limits limits{.stall = kDefaultStall};
  OutsideAccess access;
  std::string_view strategy = all_strategies().front().name;
  std::optional<std::uint32_t> preemptions;
  Shard shard;
  std::optional<Shape> shape;
  bool keeps_going = false;
  bool needs_threads = false;  // A test without a second thread gets only a few runs.
  bool shares_time = false;    // `time` is its share of a suite's, and it need not use all of that.
  bool keeps_interrupted_search =
      false;                       // which is otherwise an error, unless it has found a failure
  bool stops_at_proof = false;     // even if `runs` asks for more
  std::uint64_t known_length = 0;  // as in PlannerSettings
  bool wants_suspicions = false;
  Suppressions suppressions;  // beside the program's own
  /// Whatever is found is suppressed, and gets an entry in this file.
  std::optional<std::string> new_suppressions;
  bool tunes = false;
  Settings settings;
  CoverageOptions coverage_options;
  bool ends_at_saturation = false;

  // These are for a reduction.
  bool minimizes = true;  // each failure that a search finds
  std::optional<std::chrono::nanoseconds> minimize_time;
  bool shrinks_numbers = false;
  std::optional<std::string> source;  // whose numbers may be lowered
  Algorithm algorithm = Algorithm::full;
  std::uint32_t lookahead = kDefaultLookahead;

  // These say where the results go.
  std::optional<std::string> output;
  std::string default_output = "trace.bin";
  /// Each test has a trace file of its own, and a failure that is saved there is tried first.
  bool saves_failures_by_test = false;
  std::optional<std::string> coverage_page;
  std::optional<std::string> coverage_tasks;
  std::optional<std::string> sarif;
};

}  // namespace stressmin
