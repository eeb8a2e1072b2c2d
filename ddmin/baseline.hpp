#pragma once

#include "ddmin/test_case.hpp"
#include "replay/testbed/testbed.hpp"

namespace stressmin {

/// What a test does when nothing preempts it.
struct Baseline {
  /// Under this pacing no thread is left unless it gives way, as far as the test allows that.
  Pacing pacing;
  /// How many steps a run may need: those of a serial run, and never fewer than the failing run
  /// has. If no serial run was seen to end, it is a bound that lies well past the failure.
  std::uint64_t steps = 0;
  Ending ending = Ending::passed;  // of the serial run
  Run run;                         // that run, with its first events
  std::uint64_t work = 0;          // of that run

  /// Returns whether runs are so long that one which has not failed for a good while counts as
  /// passing.
  [[nodiscard]] bool is_long() const { return steps > kMostEventsKept; }
};

/// A serial run ends only if each loop that waits for another thread is known for what it is, and
/// is serial only if no other loop is taken for one. So this first lets every thread run for as
/// long as it likes. If that does not end, a run with a starvation limit shows which loops are
/// waits.
Baseline find_baseline(const Testbed& testbed, const TestCase& test_case, const Limits& limits);

}  // namespace stressmin
