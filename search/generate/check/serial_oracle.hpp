#pragma once

#include <functional>
#include <unordered_map>

#include "replay/testbed/testbed.hpp"
#include "search/generate/check/linearizability.hpp"

namespace stressmin {

/// Returns how a run ended, as far as the linearizability check cares.
HistoryEnd history_end_of(const Outcome& outcome, const History& history);

/// Checks the runs of a generated test for linearizability, and remembers the serial orders that
/// this takes. A worker that can restore its memory runs those orders itself. Otherwise the server
/// does, with a process for each.
class SerialOracle {
 public:
  /// Runs a plan from pristine memory, and returns what its calls did.
  using Runner = std::function<Execution(const Plan&)>;

  /// A run that is to be checked.
  struct Subject {
    std::string_view test;
    const Plan& plan;
    const History& history;
    /// The generator hears of a run of a search through this. A recorded run has none, and gets a
    /// full description of its violation instead.
    FeedbackSink* sink;
  };

  [[nodiscard]] static bool is_due(const History& history, const Plan& plan,
                                   const Outcome& outcome);

  /// Returns the outcome that stands, once the serial orders have been compared with the run.
  Outcome check(const Subject& subject, Outcome outcome, const Runner& runner);

 private:
  const Execution& execute(const Plan& plan, std::uint64_t test, std::span<const CallTag> order,
                           std::uint32_t environment_seed, const Runner& runner);

  std::unordered_map<std::uint64_t, Execution> cache_;
  std::size_t cached_calls_ = 0;
};

}  // namespace stressmin
