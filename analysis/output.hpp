#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/event_log.hpp"
#include "schedule/feedback.hpp"
#include "schedule/observer.hpp"
#include "schedule/plan.hpp"

namespace stressmin {

/// Takes what the analyses find, and passes each thing on once.
class Findings {
 public:
  /// Hazards go to the observer in full, where there is one.
  Findings(const History& history, Logbook& logbook, Observer* observer)
      : history_(history), logbook_(logbook), observer_(observer) {}

  void begin_run(const Plan& plan);

  [[nodiscard]] const Gauges& gauges() const { return gauges_; }

  /// Whether the run is part of an exhaustive search, which must hear of every conflict.
  [[nodiscard]] bool is_exhaustive() const { return is_exhaustive_; }

  /// Every race of the run so far, if its coverage depends on them.
  [[nodiscard]] std::span<const std::array<Time, 2>> races() const { return races_; }

  /// Passes a fact on, unless this process has passed on one of the same type and key before.
  /// Returns whether it is new to this run.
  bool tell(const Fact& fact, std::uint64_t key = 0) {
    const std::uint32_t last = std::exchange(last_run_[key + fact.index() * kGoldenRatio], run_);
    if (last == 0) logbook_.write(fact);
    return last != run_;
  }
  void tell_always(const Fact& fact) { logbook_.write(fact); }
  void tell_suspicion(Ordering ordering) {
    tell(feedback::Suspicion{ordering}, pair_key(ordering.at, ordering.until));
  }

  /// The parties come in the order in which they happened.
  void report(Hazard::Kind kind, std::span<const Time> parties);

  /// Asks the search to try `waiting` with `overtaking` just before it.
  void suggest(const Deed& waiting, const Deed& overtaking);

  /// The race that ends the run, if races fail the test and there was one.
  [[nodiscard]] const Failure* failure() const { return failure_ ? &*failure_ : nullptr; }

 private:
  const History& history_;
  Logbook& logbook_;
  Observer* observer_;
  NumberMap last_run_;  // in which each thing was found
  std::uint32_t run_ = 0;
  bool races_fail_test_ = false;
  bool is_exhaustive_ = false;
  bool has_witnessed_race_ = false;
  Gauges gauges_;
  std::vector<std::array<Time, 2>> races_;
  std::optional<Failure> failure_;
};

}  // namespace stressmin
