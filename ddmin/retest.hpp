#pragma once

#include <optional>

#include "search/confirmation.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Asks whether a program that has been rebuilt since `trace` was recorded still fails. It follows
/// the trace as a guide, and then searches near it.
///
/// A reduction was judged on the old program, and says nothing of the new one. So a failure of the
/// reduced test counts only if the whole test has it too, or if it is the old failure in a test
/// that has only lost marked calls and can still pass. Otherwise the whole test is searched
/// instead.
std::optional<ConfirmedFailure> retest(const Testbed& testbed, const Trace& trace);

}  // namespace stressmin
