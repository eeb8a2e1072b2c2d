#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/environment.hpp"
#include "os/sandbox/access.hpp"
#include "trace/cause.hpp"
#include "trace/limits.hpp"
#include "trace/mutant.hpp"
#include "trace/scenario.hpp"
#include "trace/watch.hpp"

namespace stressmin {

/// How to start a test. The user's environment is left out on purpose: it holds secrets.
struct Program {
  /// Returns whether it is tested as machine code, wholly or in part.
  [[nodiscard]] bool is_binary() const { return (needs_preload && !is_script) || !watch.empty(); }

  std::string path;
  std::vector<std::string> arguments;
  std::string directory;
  std::string build_id;
  std::string test;  // empty for a program with its own main
  Watch watch;
  OutsideAccess access;            // A trace only tells what it was made with, and allows nothing.
  std::uint32_t process = 0;       // whose threads are scheduled: 0, or the number of a child
  EnvironmentChanges environment;  // of the test's entry in CTest
  std::string title;               // what its suite calls the test
  std::optional<Mutant> mutant;
  bool is_surveyed = false;    // Its runs note the synchronization that they reach; not stored.
  bool needs_preload = false;  // it does not link the runtime; not stored
  bool is_script = false;      // A shell runs it, and what it starts is searched; not stored.
};

/// The test's size after one successful step of a reduction.
struct ReductionStep {
  std::string pass;
  std::uint64_t candidates = 0;  // tried up to then
  RunSize size;
};

/// A number that was lowered to make the test smaller.
struct NumberEdit {
  std::string name;                // if it has one
  std::string location;            // in the source, or else empty
  std::uint32_t argument = kNone;  // an index into the program's arguments
  std::uint64_t from = 0;
  std::uint64_t to = 0;
};

/// How the test of a trace differs from the one that the user has.
struct SmallerTest {
  std::vector<NumberEdit> edits;  // none if no number could be lowered
  std::string source;
  std::string patch;  // the name of the file
  std::uint32_t builds = 0;
  std::uint32_t attempts = 0;
  bool was_stopped = false;  // by the time or by the user
};

/// A thread that a reduced run holds although it could go on.
struct ReducedHold {
  ThreadKey thread = ThreadKey::main;
  StackHash place = StackHash::any;
  std::uint64_t arrival = 0;  // of that thread there, from 1, or 0 if it is not known
};

struct Reduction {
  RunSize original;
  bool schedule_dependent = true;
  std::vector<ReductionStep> progress;
  std::vector<std::string> notes;  // why it is not smaller, and what the user can change
  std::optional<Cause> cause;
  std::optional<SmallerTest> smaller_test;
  std::vector<ReducedHold> holds;
};

/// A failing run, with all that is needed to replay it or to report it without the program.
struct Trace {
  Program program;
  std::uint64_t seed = 0;  // of the search that found it
  Scenario scenario;
  Limits limits;
  Run run;
  std::optional<Reduction> reduction;
  /// Even the same program may take other steps under its choices. If it does, it is retested.
  bool may_diverge = false;
};

}  // namespace stressmin
