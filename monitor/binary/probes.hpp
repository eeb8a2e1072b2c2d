#pragma once

#include <span>

#include "monitor/binary/probe.hpp"
#include "monitor/engine/thread.hpp"

namespace stressmin {

/// Returns the address of the function that the probes in rewritten code call.
std::uintptr_t probe_function();

void measure_wide_registers();

/// Returns whether a lane of a mask in a vector register, which ends at `last_byte`, lets memory
/// through. `wide` is what was saved beyond the state.
bool is_lane_set(const MachineState& state, const std::byte* wide, unsigned vector,
                 std::size_t last_byte);

/// Does what the probe, which need not be aligned, asks for.
extern "C" void stressmin_on_probe(MachineState& state, const void* description,
                                   const std::byte* wide);

/// Reads of these addresses are no events. A range replaces an earlier one with the same start.
void ignore_constants(std::uintptr_t begin, std::uintptr_t end);

}  // namespace stressmin
