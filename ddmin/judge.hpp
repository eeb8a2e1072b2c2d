#pragma once

#include <optional>

#include "ddmin/specimen.hpp"
#include "trace/executor.hpp"

namespace stressmin {

/// Decides whether a smaller test that fails still fails for the original reason.
///
/// Failing in the same way is not enough. Remove any call from a test that ends in
/// `assert(total == 100)` and it fails too, so the test must *still have a passing schedule*. And
/// if each thread pushes and then asserts that a pop succeeds, a pop beside a push has both a
/// passing and a failing schedule on a correct queue. So if the original passes whenever its calls
/// run whole, the test must *not have become wrong*: one failing serial order rejects it.
///
/// A data race is a fault in any test, and most are there under every schedule. So neither rule
/// applies to one. Nor do they to a generated test, whose every run is judged against its serial
/// orders.
class Judge {
 public:
  /// Finds out which rules apply, and gives `original` its passing run.
  Judge(Executor& executor, Specimen& original, const Limits& limits);

  /// False if the original failed under every schedule tried.
  [[nodiscard]] bool schedule_dependent() const { return schedule_dependent_; }

  /// Returns whether a test that fails in the original way stands, and gives it its passing run.
  bool admits(Specimen& specimen, const Limits& limits);

 private:
  struct Survey {
    std::optional<Run> passing;
    bool fails_serially = false;
  };

  /// A race ends its run early, and only a whole run shows all that can be removed.
  void run_past_races(Specimen& specimen, Limits limits);
  Survey survey_serial_orders(const Specimen& specimen, const Limits& limits, std::uint64_t effort);
  std::optional<Run> find_passing_run(const Specimen& specimen, const Limits& limits,
                                      std::uint64_t effort);

  Executor& executor_;
  bool schedule_dependent_ = false;
  bool passes_serially_ = false;
};

}  // namespace stressmin
