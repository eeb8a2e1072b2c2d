#pragma once

#include <optional>

#include "ddmin/test_case.hpp"
#include "replay/testbed/testbed.hpp"
#include "trace/cause.hpp"

namespace stressmin {

/// Proposes orderings that may be the cause of the failure, and checks them by a search in which
/// they are forbidden. Each such search may take about `work`, as WorkCounter counts it. Returns
/// nothing if there is not even a candidate.
///
/// The first hypothesis that holds is the cause. They come from four sources:
/// - The failure itself: a cycle of locks, a spurious step, or a wait that does not check its
///   predicate again.
/// - Interruptions: each is slid earlier and later until the test passes, which gives the edges of
///   an atomic region, and the closest passing run.
/// - Rare code: a thread comes to a place that passing runs never reach, and the read that sent it
///   there ends an atomic region.
/// - The data flow: a walk back from the failure through what each read saw, in which each conflict
///   is reversed in a run of its own.
///
/// It annotates the runs of the test case. A long failing run may be recorded again, to keep
/// the events that matter.
std::optional<Cause> find_cause(const Testbed& testbed, TestCase& test_case, const Limits& limits,
                                bool cuts_pass, std::uint64_t work);

}  // namespace stressmin
