#pragma once

#include <cstdint>

#include "trace/trace.hpp"

namespace stressmin {

/// Completes a trace that has been read from a file of this format version, and whose indices have
/// been checked. Afterwards it is like one that has just been recorded, so no code outside this
/// folder has to know of the versions. Throws Unpacker::Damaged if it makes no sense.
void migrate(Trace& trace, std::uint64_t version);

}  // namespace stressmin
