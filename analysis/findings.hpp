#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/history.hpp"
#include "trace/observer.hpp"
#include "trace/plan.hpp"
#include "trace/sighting.hpp"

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

  /// Passes it on unless this process has done so before. Returns whether it is new to this run.
  bool tell(Sighting::Kind kind, Spot a, Spot b = Spot::none, Spot detail = Spot::none);

  void tell_always(const Sighting& sighting) { logbook_.write(sighting); }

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
