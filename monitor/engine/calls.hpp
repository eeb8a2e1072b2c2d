#pragma once

#include <cstdint>

#include "monitor/engine/thread.hpp"
#include "trace/run.hpp"

// Calls, which the minimizer removes, and the random draws that belong to them.

namespace stressmin {

/// `call.id` need not be the running thread's: a call of a `stress` body may have been moved.
/// A recorded run lists the call if that begins inside a kept span, or if `is_always_listed`.
void begin_call(Thread& self, const Call& call, Caller caller, bool is_always_listed = false);
void end_call(Thread& self, Caller caller);

/// Returns a number in [0, bound): the one that the scenario lists, or else one made from its seed.
std::uint32_t draw_pick(Thread& self, std::uint32_t bound);

/// Returns the listed result of this call to rand(), or else `fresh`.
std::uint32_t draw_recorded(Thread& self, std::uint32_t fresh);

/// Returns random bits that depend only on the scenario's seed and on which draw of which call this
/// is.
std::uint64_t draw_entropy(Thread& self);

}  // namespace stressmin
