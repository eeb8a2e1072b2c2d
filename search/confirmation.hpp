#pragma once

#include <optional>

#include "os/error.hpp"
#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// A longer search could tell whether a failure is real.
class Undecided : public Error {
 public:
  using Error::Error;
};

struct ConfirmedFailure {
  Scenario scenario;
  Limits limits;
  Run run;
};

/// Three things that make runs fast can also make a correct test fail: a hang may be presumed too
/// soon, a clock that hurries may end a wait that a real machine would have outlasted, and a run
/// may end at a check whose failure the test's framework expects.
///
/// A weak choice may also be one that unseen orderings rule out, as weak_failures.hpp explains.
///
/// Returns nothing if the failing outcome of `plan` is owed to none of them. Otherwise it returns
/// the plan with a slower pace, or with limits under which that does not happen. Throws Undecided
/// if the time runs out before it can tell.
std::optional<Plan> refute(const Testbed& testbed, const Plan& plan, const Outcome& outcome);

/// Takes over what the limits of a plan that `refute` has returned allow.
void adopt_leniency(Limits& limits, const Limits& passing);

/// Makes a finding of a failing run of `plan`. Throws an Error unless it replays.
ConfirmedFailure confirm(const Testbed& testbed, const Plan& plan, Run run);

}  // namespace stressmin
