#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "search/generate/check/history.hpp"

// Decides whether a run of a generated test is linearizable (Herlihy and Wing). As in Line-Up
// (Burckhardt, Dern, Musuvathi and Tan), the specification is what the same calls do when they are
// made one by one, and blocking is a result like any other.
//
// In a serial order each call runs until it returns or can get no further. One that blocks is left
// waiting, and a later call may release it, so a barrier or a rendezvous is no violation. But a
// call that never returned must also block when it comes last, or a lost wake-up would explain
// itself.

namespace stressmin {

/// How a run of a generated test ended.
enum class HistoryEnd : std::uint8_t {
  passed,
  stuck,  // some call waits for ever
  fatal,  // any other failure
};

struct Execution {
  std::vector<HistoryCall> calls;  // in the order in which they began
  HistoryEnd history_end = HistoryEnd::passed;
};

/// Makes the calls with these tags one by one. A `chance` other than 0 changes all that the results
/// should not depend on. What it returns is good until it is called again.
using SerialRunner =
    std::function<const Execution&(std::span<const CallTag>, std::uint32_t environment_seed)>;

struct CheckResult {
  enum class Kind : std::uint8_t {
    explained,
    fails_serially,  // a serial order is fatal, so the test breaks a precondition and shows nothing
    unexplained,
    unsteady,  // the culprit's serial result varies
  };

  Kind kind = Kind::explained;
  /// The call at which the best serial order parts from the run, or is fatal: an index into its
  /// calls.
  std::optional<std::size_t> culprit;
  std::array<HistoryCall, 2> variants;  // of an unsteady call
};

CheckResult check_linearizability(const Execution& run, const SerialRunner& serially);

/// Returns what the serial orders give that agree with the run's real-time order, for up to `most`
/// of them.
std::vector<Execution> list_serial_orders(const Execution& run, const SerialRunner& serially,
                                          std::size_t most);

}  // namespace stressmin
