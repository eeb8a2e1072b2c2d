#pragma once

#include <functional>
#include <unordered_map>

#include "generate/referee.hpp"
#include "harness/ledger.hpp"

namespace stressmin {

/// How a run ended, as far as the referee cares.
Fate fate_of(const Outcome& outcome, const Transcript& transcript);

/// Puts the runs of a generated test before the referee, and remembers the serial orders that this
/// takes. A worker that can restore its memory holds the trial itself. Otherwise the server does,
/// with a process for each order.
class Trial {
 public:
  /// Runs a plan from pristine memory, into Ledger::serial_transcript.
  using Runner = std::function<Fate(const Plan&)>;

  explicit Trial(Ledger& ledger) : ledger_(ledger) {}

  [[nodiscard]] static bool is_due(const Ledger& ledger, const Plan& plan, const Outcome& outcome);

  /// The outcome that stands, for the run in Ledger::transcript.
  Outcome hold(const Request& request, Outcome outcome, const Runner& runner);

 private:
  const Performance& perform(const Plan& plan, std::uint64_t test, std::span<const CallTag> order,
                             std::uint32_t chance, const Runner& runner);
  void tell_generator(const Schedule& schedule, const Performance& run, const Ruling& ruling);

  Ledger& ledger_;
  std::unordered_map<std::uint64_t, Performance> cache_;
  std::size_t cached_calls_ = 0;
};

}  // namespace stressmin
