#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "ddmin/note.hpp"
#include "replay/testbed/testbed.hpp"
#include "trace/trace.hpp"

namespace stressmin {

enum class Algorithm : std::uint8_t {
  full,
  paper,     // the minimizer paper's two passes alone
  unguided,  // its first baseline: the same, with a fresh random schedule for each candidate
  random,    // its second: random removals, with a random schedule for each
};

struct ReduceOptions {
  Algorithm algorithm = Algorithm::full;
  std::uint32_t lookahead = kDefaultLookahead;
  std::uint64_t seed = 1;
  std::uint64_t candidates = UINT64_MAX;  // the most to try
  Deadline deadline = Deadline::max();    // without one, a fixed amount of work is the limit
  std::function<void(std::string_view pass, const RunSize& best)> on_progress;
};

/// The simplest failure that has been found, and what the reducer has learned of its test.
struct Reduced {
  Trace trace;  // Its reduction has no cause.
  std::uint64_t candidates = 0;
  bool was_stopped = true;  // before the passes had nothing more to give
  bool passes_serially = false;
  /// The caller words these, and adds them to the notes of the trace.
  std::vector<ReductionNote> notes;

  /// What further experiments on the reduced test need.
  struct Context {
    Run passing;             // empty if the test has no passing schedule that is known
    Limits limits;           // under which a run that never ends costs little
    bool cuts_pass = false;  // The test is so long that a run which is cut counts as passing.
    std::uint64_t work = 0;  // of a serial run
  };
  std::optional<Context> context;  // none if no candidate was tried
};

/// Returns the simplest trace found that fails for the same reason. When the time is up or the user
/// interrupts, that is the best so far. Throws an Error if `trace` does not replay.
Reduced reduce(const Testbed& testbed, const Trace& trace, const ReduceOptions& options);

}  // namespace stressmin
