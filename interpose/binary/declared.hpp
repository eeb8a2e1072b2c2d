#pragma once

#include <span>

#include "interpose/binary/probe.hpp"
#include "monitor/thread.hpp"
#include "trace/watch.hpp"

namespace stressmin {

void declare_functions(std::span<const DeclaredFunction> functions);

/// To be called on the main thread at the start of each run.
void reset_declared(Thread& main);

/// The thread is at the first instruction of the function with this index.
void enter_declared(Thread& self, MachineState& state, std::size_t number);

/// The thread is at an instruction that a declared function may just have returned to.
void return_from_declared(Thread& self, MachineState& state);

}  // namespace stressmin
