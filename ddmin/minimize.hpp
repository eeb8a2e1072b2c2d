#pragma once

#include <functional>
#include <string_view>

#include "ddmin/note.hpp"
#include "schedule/executor.hpp"
#include "trace/trace.hpp"

namespace stressmin {

enum class Algorithm : std::uint8_t {
  full,
  paper,     // the minimizer paper's two passes alone
  unguided,  // its first baseline: the same, with a fresh random schedule for each candidate
  random,    // its second: random removals, with a random schedule for each
};

struct MinimizeOptions {
  Algorithm algorithm = Algorithm::full;
  std::uint32_t lookahead = kDefaultLookahead;
  std::uint64_t seed = 1;
  std::uint64_t candidates = UINT64_MAX;  // the most to try
  Deadline deadline = Deadline::max();    // without one, a fixed amount of work is the limit
  std::function<void(std::string_view pass, const RunSize& best)> on_progress;
};

struct Minimized {
  Trace trace;
  std::uint64_t candidates = 0;
  bool was_stopped = true;  // before the passes had nothing more to give
  bool passes_serially = false;
  /// The caller words these, and adds them to the notes of the trace.
  std::vector<ReductionNote> notes;
};

/// Returns the simplest trace found that fails for the same reason. When the time is up or the user
/// interrupts, that is the best so far. Throws an Error if `trace` does not replay.
Minimized minimize(Executor& executor, const Trace& trace, const MinimizeOptions& options);

}  // namespace stressmin
