#pragma once

#include <span>

#include "monitor/binary/probe.hpp"
#include "monitor/engine/thread.hpp"
#include "trace/watch.hpp"

namespace stressmin {

void declare_functions(std::span<const DeclaredFunction> functions);

/// Draws whether this run blocks on the shadow locks. The main thread calls it first of all.
void draw_lock_policy(Thread& main);

/// The thread is at the first instruction of the function with this index.
void enter_declared(Thread& self, MachineState& state, std::size_t number);

/// The thread is at an instruction that a declared function may just have returned to.
void return_from_declared(Thread& self, MachineState& state);

}  // namespace stressmin
