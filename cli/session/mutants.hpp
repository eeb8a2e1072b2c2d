#pragma once

#include <string>

#include "cli/session/options.hpp"
#include "trace/trace.hpp"

namespace stressmin {

/// Makes the program its mutant with this id, which takes a few runs of each chosen test, and tells
/// the options how long those are. Throws an Error if it has no such mutant.
void turn_into_mutant(Program& program, const std::string& id, SessionOptions& options);

/// Makes the program the mutant that the trace is of, if it is of one. A rebuilt program has that
/// at other addresses.
void take_mutant_of(const Trace& trace, Program& program, SessionOptions options);

}  // namespace stressmin
