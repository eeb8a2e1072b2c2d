#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/cause.hpp"
#include "trace/limits.hpp"
#include "trace/scenario.hpp"
#include "trace/watch.hpp"

namespace stressmin {

/// How to start a test. The environment is left out on purpose: it holds secrets.
struct Program {
  /// Returns whether it is tested as machine code, wholly or in part.
  [[nodiscard]] bool is_binary() const { return needs_preload || !watch.empty(); }

  std::string path;
  std::vector<std::string> arguments;
  std::string directory;
  std::string build_id;
  std::string test;  // empty for a program with its own main
  Watch watch;
  bool needs_preload = false;  // it does not link the runtime; not stored
};

/// The test's size after one successful step of a reduction.
struct ReductionStep {
  std::string pass;
  std::uint64_t candidates = 0;  // tried up to then
  RunSize size;
};

struct Reduction {
  RunSize original;
  bool schedule_dependent = true;
  std::vector<ReductionStep> progress;
  std::vector<std::string> notes;  // why it is not smaller, and what the user can change
  std::optional<Cause> cause;
};

/// A failing run, with all that is needed to replay it or to report it without the program.
struct Trace {
  Program program;
  std::uint64_t seed = 0;  // of the search that found it
  Scenario scenario;
  Limits limits;
  Run run;
  std::optional<Reduction> reduction;
};

}  // namespace stressmin
